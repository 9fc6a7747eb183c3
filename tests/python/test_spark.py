"""config/spark on real Spark, with two executor processes on loopback. semdrift must be on the PATH."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyspark import TaskContext
from pyspark.sql import SparkSession

sys.path.insert(0, str(Path(__file__).parents[2] / "config" / "spark"))
from semdrift_spark import profile  # noqa: E402

ROWS = 20_000


@pytest.fixture(scope="module")
def spark():
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.master.rest.enabled": "false",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "1000",
    }
    session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def semdrift(folder, line):
    ran = subprocess.run(["semdrift", *line.split(), "--format", "json"], cwd=folder, capture_output=True, text=True)
    assert ran.stdout, ran.stderr
    return json.loads(ran.stdout)


def export(day):
    random = np.random.default_rng(day)
    return pd.DataFrame(
        {
            "id": [f"B{day:02}{row:06}" for row in range(ROWS)],
            "reg_type": random.choice(["FULL", "DAY", "COMP"], ROWS, p=[0.6, 0.35, 0.05]),
            "amount": random.choice([495.0, 195.0, 95.0, 49.99], ROWS),
            "channel": random.choice(["web", "mobile", "desk"], ROWS),
            "seconds": random.lognormal(5, 1, ROWS).round(2),
        }
    )


def test_the_findings_are_those_of_one_machine_though_a_task_is_retried(spark, tmp_path):
    (tmp_path / "semdrift.toml").write_text('[feeds.f]\nvendor = "v"\npath = "{date}.parquet"\nkey = "id"\n')
    for day in range(1, 9):
        export(day).to_parquet(tmp_path / f"2026-03-0{day}.parquet")
    semdrift(tmp_path, "run --now 2026-03-08")
    semdrift(tmp_path, "baseline approve f --by ops")
    changed = export(9).replace({"reg_type": {"COMP": "CX"}})
    changed["amount"] = (changed["amount"] / 1.2).round(2)
    changed.loc[::10, "channel"] = None
    changed.to_parquet(tmp_path / "next.parquet")
    attempts = tmp_path / "attempts"
    attempts.mkdir()

    def failing_once(batches):
        task = TaskContext.get()
        (attempts / f"{task.partitionId()} {task.attemptNumber()} {Path.cwd().name}").touch()
        for number, batch in enumerate(batches):
            if (task.partitionId(), task.attemptNumber(), number) == (1, 0, 2):
                raise RuntimeError("a planted failure, in the middle of a partition")
            yield batch

    frame = spark.read.parquet(str(tmp_path / "next.parquet")).repartition(6)
    (tmp_path / "next.profile").write_bytes(profile(frame.mapInArrow(failing_once, frame.schema), key=["id"]))

    tried = [path.name.split() for path in attempts.iterdir()]
    assert (len(tried), len({executor for *_, executor in tried})) == (7, 2)
    in_parts, whole = (
        semdrift(tmp_path, f"check f next.{ending} --date 2026-03-09 --dry-run") for ending in ["profile", "parquet"]
    )
    assert [finding["kind"] for finding in whole["findings"]] == ["category_recoded", "scale_changed", "null_rate"]
    assert in_parts == whole


def test_a_frame_without_rows_keeps_its_columns(spark, tmp_path):
    (tmp_path / "empty.profile").write_bytes(profile(spark.range(9, numPartitions=2).where("id < 0")))
    empty = semdrift(tmp_path, "profile empty.profile")
    assert (empty["rows"], [column["name"] for column in empty["columns"]]) == (0, ["id"])


def test_a_wrong_key_is_named(spark):
    with pytest.raises(Exception, match='the key "ids" is not a column'):
        profile(spark.range(9, numPartitions=1), key=["ids"])
