"""Running the binary."""

import datetime
import json
import logging
import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib import metadata
from typing import IO, Any

# A verdict comes with one of these. With any other, the command could not do its job.
_CODES_OF_A_VERDICT = (0, 1, 3)

_log = logging.getLogger("semdrift")


class SemdriftError(Exception):
    """semdrift could not do its job, as with a missing file or a server that is down. It says nothing of the load."""


@cache
def program() -> str:
    """The binary of this very package, which a scheduler's PATH may lack, or else the one on the PATH."""
    installed = (file for package in metadata.distributions(name="semdrift") for file in package.files or ())
    scripts = (str(file.locate()) for file in installed if file.name in ("semdrift", "semdrift.exe"))
    # `pip install --target` moves it there, and still lists it where it was.
    moved = os.path.join(os.path.dirname(os.path.dirname(__file__)), "bin", "semdrift")
    found = next(filter(None, map(shutil.which, [*scripts, moved, "semdrift"])), None)
    if found is None:
        raise SemdriftError("the semdrift program is missing; install the wheel again")
    return os.path.abspath(found)


def _flags(options: Mapping[str, object]) -> Iterator[str]:
    """Each value is joined to its flag, so that one that starts with a dash stays a value."""
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
            if value is True:
                yield flag
            elif isinstance(value, datetime.date):
                yield f"{flag}={value.isoformat()}"
            elif value is not None and value is not False:
                yield f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}"


def run(
    command: str,
    arguments: Sequence[str],
    options: Mapping[str, object],
    *,
    stdin: IO[bytes] | None = None,
    env: Mapping[str, str] | None = None,
) -> tuple[dict[str, Any], int]:
    """The JSON that a command prints, and its exit code. Its warnings go to the logger `semdrift`."""
    line = [program(), command, "--format=json", *_flags(options), "--", *arguments]
    variables = {**os.environ, **(env or {})}
    done = subprocess.run(line, stdin=stdin or subprocess.DEVNULL, capture_output=True, env=variables, check=False)
    said = done.stderr.decode(errors="replace").strip()
    if done.returncode not in _CODES_OF_A_VERDICT or not done.stdout:
        raise SemdriftError(said.removeprefix("error: ") or f"semdrift ended with {done.returncode}")
    for warning in said.splitlines():
        _log.warning("%s", warning.removeprefix("warning: "))
    return json.loads(done.stdout), done.returncode
