"""What can be handed to semdrift: a path, a URL or a frame."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeAlias

from ._program import SemdriftError

# pandas adds such a column for an index without a name, as a frame has once it is filtered or sorted.
_ROW_LABELS = re.compile(r"__index_level_\d+__")


class Frame(Protocol):
    """Anything with the Arrow stream interface, such as a pandas or polars frame or a DuckDB relation."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Data: TypeAlias = str | os.PathLike[str] | Frame


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def _with_named_index(frame: Any) -> Any:
    """pandas leaves a named index out of its stream if the labels count up, and puts any other last."""
    names = getattr(getattr(frame, "index", None), "names", ())
    levels = [name for name in names if name is not None and name not in frame.columns]
    return frame.reset_index(level=levels) if levels else frame


def _write(frame: Frame, path: str) -> None:
    import pyarrow as pa

    try:
        batches = pa.RecordBatchReader.from_stream(_with_named_index(frame))
        kept = [at for at, name in enumerate(batches.schema.names) if not _ROW_LABELS.fullmatch(name)]
        with pa.ipc.new_stream(path, pa.schema([batches.schema.field(at) for at in kept])) as stream:
            for batch in batches:
                stream.write_batch(batch.select(kept))
    except (pa.ArrowException, OSError, ValueError) as error:
        raise SemdriftError(f"cannot read the frame: {error}") from error


@contextmanager
def as_path(data: Data) -> Iterator[str]:
    """A frame is written out whole before semdrift sees it. If it broke off in a pipe, half would be judged."""
    if isinstance(data, str | os.PathLike):
        yield os.fspath(data)
        return
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(f"expected a path, or a frame with the Arrow stream interface, not {type(data).__name__}")
    with tempfile.TemporaryDirectory(prefix="semdrift-") as folder:
        path = os.path.join(folder, "frame.arrows")
        _write(data, path)
        yield path
