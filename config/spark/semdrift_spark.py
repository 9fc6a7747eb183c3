"""Profiles a Spark DataFrame, classic or through Spark Connect, with one semdrift process for each partition.

Path("load.profile").write_bytes(profile(frame, key=["badge_id"]))
# semdrift check FEED load.profile --date 2026-03-10

The wheel has this file as `semdrift.spark`. It imports nothing from there, so a copy beside a job works too.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from importlib import metadata
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import pyarrow as pa
from pyspark import TaskContext, cloudpickle
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_schema

__all__ = ["profile"]

# The executors then need no copy of this file.
cloudpickle.register_pickle_by_value(sys.modules[__name__])  # type: ignore[attr-defined, no-untyped-call, unused-ignore]

# So many tasks merge the partitions' profiles, so the client gets no more than these, however large the frame is.
_MERGING_TASKS = 8
# A profile has about a megabyte, and a merge holds all of its parts.
_MERGED_AT_ONCE = 32


class _Program(NamedTuple):
    """Where an executor has the binary: among the files that Spark has shipped, or else in its own wheel."""

    shipped: str | None

    def path(self) -> str:
        if self.shipped is None:
            return _installed() or "semdrift"
        from pyspark import SparkFiles

        path = SparkFiles.get(self.shipped)
        # Spark Connect ships the bytes, and not always the mode.
        if not os.access(path, os.X_OK):
            os.chmod(path, 0o755)
        return path


_programs: WeakKeyDictionary[SparkSession, dict[str, _Program]] = WeakKeyDictionary()


def profile(
    frame: DataFrame, *, key: Sequence[str] = (), personal: Sequence[str] = (), binary: str = "semdrift"
) -> bytes:
    """The profile of the whole frame, as `semdrift profile --out` writes it.

    `key` and `personal` are the flags of `semdrift profile`. `binary` is a path or a name on the PATH here. It is
    shipped to the executors, and must be able to run there, unless they have the same release of the wheel.
    """
    own = _installed() if binary == "semdrift" else None
    found = own or shutil.which(binary)
    if found is None:
        raise FileNotFoundError(f"there is no program {binary!r}; install semdrift, or pass its path as `binary`")
    here, session = str(Path(found).resolve()), frame.sparkSession
    known = _programs.setdefault(session, {})
    if here not in known:
        known[here] = _Program(None) if own and _has_our_wheel(session) else _shipped(session, Path(here))
    flags = [f"--key={column}" for column in key] + [f"--personal={column}" for column in personal]
    parts = frame.mapInArrow(partial(_profile_partition, known[here], flags), "part binary")
    merged = parts.repartition(_MERGING_TASKS).mapInArrow(partial(_merge_partition, known[here]), "part binary")
    whole = _merge(here, (bytes(row.part) for row in merged.collect()))
    return whole or _profile_batches([here, "profile", *flags], to_arrow_schema(frame.schema), [])


def _installed() -> str | None:
    files = (file for package in metadata.distributions(name="semdrift") for file in package.files or ())
    return next(filter(None, (shutil.which(str(file.locate())) for file in files if file.name == "semdrift")), None)


def _release(_: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    yield pa.record_batch({"release": [metadata.version("semdrift") if _installed() else ""]})


def _has_our_wheel(session: SparkSession) -> bool:
    """A serverless cluster installs a notebook's packages on its executors, and may take no other file."""
    releases = session.range(1, numPartitions=1).mapInArrow(_release, "release string").collect()
    return bool(releases[0].release == metadata.version("semdrift"))


def _shipped(session: SparkSession, path: Path) -> _Program:
    if "connect" in type(session).__module__.split("."):
        session.addArtifacts(str(path), file=True)
    else:
        session.sparkContext.addFile(str(path))
    return _Program(path.name)


def _profile_partition(
    program: _Program, flags: list[str], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    task, remaining = TaskContext.get(), iter(batches)
    first = next(remaining, None)
    if first is not None:
        # Every attempt at a partition has one label, so `merge` would refuse a second. Spark sets the parallelism.
        label = task.partitionId() if task else os.urandom(8).hex()
        command = [program.path(), "profile", "--threads=1", f"--part={label}", *flags]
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


def _merge_partition(program: _Program, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    if whole := _merge(program.path(), (part.as_py() for batch in batches for part in batch["part"])):
        yield pa.record_batch({"part": [whole]})


def _merge(program: str, parts: Iterator[bytes]) -> bytes:
    """It gives no bytes for no parts."""
    whole = next(parts, b"")
    while more := list(islice(parts, _MERGED_AT_ONCE)):
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{at}.profile") for at in range(len(more) + 1)]
            for path, part in zip(paths, [whole, *more], strict=True):
                path.write_bytes(part)
            merged = subprocess.run([program, "merge", *paths, "--out", "-"], capture_output=True)
        whole = _checked(merged.returncode, merged.stdout, merged.stderr)
    return whole


def _checked(exit_code: int, output: bytes, errors: bytes) -> bytes:
    if exit_code != 0:
        raise RuntimeError(f"semdrift exited with {exit_code}: {errors.decode(errors='replace').strip()}")
    return output
