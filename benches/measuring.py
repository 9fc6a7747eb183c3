"""Building the binary, generating its inputs, and timing commands."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


class Bench(NamedTuple):
    semdrift: str
    work: Path
    rows: int
    csv: Path | None


def build(*target: str) -> str:
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics", *target]
    output = subprocess.run(command, cwd=HERE, stdout=subprocess.PIPE, text=True, check=True).stdout
    built = (json.loads(line) for line in output.splitlines())
    return next(str(item["executable"]) for item in built if item.get("executable") and target[1] in item["executable"])


def once(command: Command, stdin: Path | None = None) -> Cost:
    with ExitStack() as files:
        source = files.enter_context(open(stdin or os.devnull, "rb"))
        errors = files.enter_context(tempfile.TemporaryFile())
        start = time.perf_counter()
        child = subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        # For semdrift, 1 and 3 are verdicts.
        if os.waitstatus_to_exitcode(status) not in ([0, 1, 3] if Path(command[0]).name == "semdrift" else [0]):
            errors.seek(0)
            sys.exit(f"{command} failed: {errors.read().decode()}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def report(
    commands: dict[str, Command], stdin: Path | None = None, before_round: Sequence[Callable[[], None]] = ()
) -> dict[str, Cost]:
    """The median of five runs. The commands take turns, so that a busy moment hits them all alike."""
    rounds = []
    for _ in range(5):
        for step in before_round:
            step()
        rounds.append({name: once(command, stdin) for name, command in commands.items()})
    costs = {name: Cost(*map(statistics.median, zip(*(run[name] for run in rounds), strict=True))) for name in commands}
    for name, cost in costs.items():
        print(f"{name:44}{cost.seconds:8.3f} s{cost.mebibytes:8.0f} MiB", flush=True)
    return costs


def tables(*arguments: str | Path | int) -> Command:
    return [sys.executable, HERE / "tables.py", *map(str, arguments)]


def generated(bench: Bench, rows: int, columns: int = 36) -> Path:
    path = bench.work / f"{rows}x{columns}.csv"
    if not path.exists():
        once(tables("generate", path, rows, columns))
    return path


def converted(csv: Path, ending: str) -> Path:
    path = csv.with_suffix(f".{ending}")
    if not path.exists():
        once(tables("convert", csv, path))
    return path


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder
