"""Profiles a Spark DataFrame with the semdrift binary, one process for each partition.

Path("load.profile").write_bytes(profile(frame, key=["badge_id"]))
# semdrift check FEED load.profile --date 2026-03-10
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa
from pyspark import SparkFiles, TaskContext, cloudpickle
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema

# The executors then need no copy of this file.
cloudpickle.register_pickle_by_value(sys.modules[__name__])  # type: ignore[attr-defined, no-untyped-call, unused-ignore]


def profile(
    frame: DataFrame, *, key: Sequence[str] = (), personal: Sequence[str] = (), binary: str = "semdrift"
) -> bytes:
    """The profile of the whole frame, as `semdrift profile --out` writes it.

    `key` and `personal` are the flags of `semdrift profile`. `binary` is a path or a name on the driver's PATH,
    and must be able to run on the executors.
    """
    found = shutil.which(binary)
    if found is None:
        raise FileNotFoundError(f"there is no program {binary!r}; install semdrift, or pass its path as `binary`")
    path = Path(found).resolve()
    frame.sparkSession.sparkContext.addFile(str(path))
    flags = [f"--key={column}" for column in key] + [f"--personal={column}" for column in personal]
    parts = frame.mapInArrow(partial(_profile_partition, path.name, flags), "part binary")
    merge = partial(_merge, path.name)
    whole = parts.rdd.map(lambda row: bytes(row.part)).treeAggregate(b"", merge, merge, depth=3)
    return whole or _profile_batches([str(path), "profile", *flags], to_arrow_schema(frame.schema), [])


def _profile_partition(program: str, flags: list[str], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    task, remaining = TaskContext.get(), iter(batches)
    first = next(remaining, None)
    if task is not None and first is not None:
        # Every attempt at a partition has one label, so `merge` would refuse a second. Spark sets the parallelism.
        command = [SparkFiles.get(program), "profile", "--threads=1", f"--part={task.partitionId()}", *flags]
        yield pa.record_batch({"part": [_profile_batches(command, first.schema, chain([first], remaining))]})


def _profile_batches(command: list[str], schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> bytes:
    with subprocess.Popen(
        [*command, "-", "--out", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        # If semdrift stops reading, its own message says why.
        with suppress(BrokenPipeError), pa.ipc.new_stream(child.stdin, schema) as stream:
            for batch in batches:
                stream.write_batch(batch)
        output, errors = child.communicate()
    return _checked(child.returncode, output, errors)


def _merge(program: str, left: bytes, right: bytes) -> bytes:
    if not left or not right:
        return left or right
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "left.profile"), Path(folder, "right.profile")]
        for path, part in zip(paths, [left, right], strict=True):
            path.write_bytes(part)
        merged = subprocess.run([SparkFiles.get(program), "merge", *paths, "--out", "-"], capture_output=True)
    return _checked(merged.returncode, merged.stdout, merged.stderr)


def _checked(exit_code: int, output: bytes, errors: bytes) -> bytes:
    if exit_code != 0:
        raise RuntimeError(f"semdrift exited with {exit_code}: {errors.decode(errors='replace').strip()}")
    return output
