"""What a row costs on Spark, with two one-core executors on loopback. `run.py spark` starts it.

on_spark.py SEMDRIFT PARQUET
"""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pyarrow as pa
from pyspark.sql import SparkSession

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "config" / "spark"))
from semdrift_spark import profile  # noqa: E402

SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.master.rest.enabled": "false",
    "spark.executor.memory": "2g",
}


def discard(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    yield pa.record_batch({"rows": [sum(batch.num_rows for batch in batches)]})


def main(binary: str, parquet: str) -> None:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable)
    spark = SparkSession.builder.master("local-cluster[2,1,2048]").config(map=dict(SETTINGS)).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    frame = spark.read.parquet(parquet)
    rows = frame.count()
    jobs: dict[str, Callable[[], object]] = {
        "Spark alone, handing the rows to Python": lambda: frame.mapInArrow(discard, "rows long").collect(),
        "with semdrift": lambda: profile(frame, binary=binary),
    }
    print(f"{rows:,} rows in {frame.rdd.getNumPartitions()} partitions")
    for name, job in jobs.items():
        # The first run warms the JVM and ships the binary.
        job()
        start = time.perf_counter()
        job()
        seconds = time.perf_counter() - start
        print(f"{name:44}{seconds:8.3f} s{2 * seconds / rows * 1e6:8.1f} core-microseconds a row", flush=True)
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
