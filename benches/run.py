"""Benchmarks of the release binary, as a user runs it. docs/performance.md holds the figures.

pip install duckdb polars pyarrow pyspark
python benches/run.py profile|scaling|gate|readers|repair|ledger|pages|growth|spark... [OPTIONS]
"""

import argparse
import json
import os
import random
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

from growth import CASES, Site
from pages import measure
from queries import write_feed, write_log

HERE = Path(__file__).parent
Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


class Bench(NamedTuple):
    semdrift: str
    tokeniser: str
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


def profile(bench: Bench) -> None:
    csv, parquet = bench.csv or generated(bench, bench.rows), bench.work / "export.parquet"
    once(tables("convert", csv, parquet))
    for path in [csv, parquet]:
        print(f"\n{path.suffix[1:]}, {path.stat().st_size / 1e6:.0f} MB")
        commands: dict[str, Command] = {
            "semdrift": [bench.semdrift, "profile", path, "--out", bench.work / "export.profile"],
            "DuckDB SUMMARIZE": tables("duckdb", path),
            "polars": tables("polars", path),
        }
        if path == csv:
            commands["the csv crate, splitting only, one thread"] = [bench.tokeniser, path]
        costs = report(commands)
        print(f"semdrift is {costs['DuckDB SUMMARIZE'].seconds / costs['semdrift'].seconds:.2f}x as fast as DuckDB")


def scaling(bench: Bench) -> None:
    print("\nmore rows, and as many cells in more columns")
    shapes = [(bench.rows, 36), (bench.rows * 10, 36), (bench.rows * 36 // 1000, 1000)]
    report({f"{r:,} rows x {c:,}": [bench.semdrift, "profile", generated(bench, r, c)] for r, c in shapes})


def gate(bench: Bench) -> None:
    print("\ngate, on one core, with 1% bad records")
    config, stream, chance = bench.work / "gate.toml", bench.work / "stream.jsonl", random.Random(1)
    contract = json.dumps(str(HERE.resolve().parent / "config/contracts/registrations.odcs.yaml"))
    config.write_text(f'[feeds.registrations]\nvendor = "v"\npath = "none"\ncontract = {contract}\n')
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    for records in [bench.rows // 10, bench.rows]:
        with stream.open("w") as lines:
            for number in range(records):
                kind = "CX" if number % 100 == 0 else chance.choice(["FULL", "DAY", "STUDENT", "COMP"])
                amount = round(chance.uniform(0, 900), 2)
                record = {"badge_id": f"B{number}", "email": f"p{number}@example.com", "reg_type": kind}
                print(json.dumps(record | {"amount": amount, "channel": "web"}), file=lines)
        command = [bench.semdrift, "gate", "registrations", "--config", str(config), "--rejects", os.devnull]
        (cost,) = report({f"{records:,} records": command}, stream).values()
        print(f"{records / cost.seconds:,.0f} records a second")
    os.sched_setaffinity(0, cores)


def readers(bench: Bench) -> None:
    print("\na query log of 1,000,000 statements")
    for shapes in [5_000, 1_000_000]:
        folder = bench.work / f"readers{shapes}"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        semdrift: Command = [bench.semdrift, "--config", write_feed(folder)]
        log = write_log(folder, 1_000_000, shapes)
        once([*semdrift, "run"])
        listing: Command = [*semdrift, "readers", "feed"]
        title = f"{shapes:,} different queries, {log.stat().st_size / 1e6:.0f} MB"
        report({title: listing, "the same log again": listing}, before_round=[log.touch])


def repair(bench: Bench) -> None:
    for ending in ["csv", "parquet"]:
        print(f"\n{bench.rows:,} rows of {ending}, with a factor on every row and a recode")
        folder = bench.work / f"repair-{ending}"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        once(tables("deliver", generated(bench, bench.rows), folder, ending))
        config, bad = folder / "semdrift.toml", folder / f"2026-01-08.{ending}"
        config.write_text(f'[feeds.feed]\nvendor = "v"\npath = "{{date}}.{ending}"\nsettle = "0s"\n')
        semdrift: Command = [bench.semdrift, "--config", config]
        once([*semdrift, "run"])
        once([*semdrift, "baseline", "approve", "feed", "--to", "2026-01-07", "--by", "bench"])
        listed = json.loads(subprocess.check_output([*semdrift, "changes", "list", "--format", "json"]))
        ids = {change["kind"]: str(change["id"]) for change in listed["changes"]}
        factor, recode = ids["scale_changed"], ids["category_recoded"]
        rows: Command = [*semdrift, "changes", "rows", factor, "--out"]
        fixed = folder / f"fixed.{ending}"
        report(
            {
                "changes rows, as CSV": [*rows, folder / "rows.csv"],
                "changes rows, as Parquet": [*rows, folder / "rows.parquet"],
                "repair": [*semdrift, "repair", "feed", bad, "--change", factor, recode, "--out", fixed],
            }
        )


def ledger(bench: Bench) -> None:
    print("\nthe demo's year, and that year sent by ten times the feeds")
    year, tenfold = bench.work / "year", bench.work / "tenfold"
    report({"demo": [bench.semdrift, "demo", year]})
    loads = len(list(year.glob("exports/**/*.csv")))
    print(f"the store holds {(year / 'semdrift.db').stat().st_size / loads / 1000:.1f} KB a load")
    shutil.rmtree(tenfold, ignore_errors=True)
    tenfold.mkdir()
    folders = [path for path in year.glob("exports/*") if any(path.glob("*.csv"))]
    feeds = {f"{path.name}_{copy}": path.resolve() for path in folders for copy in range(10)}
    entry = '[feeds.{}]\nvendor = "v"\npath = {}\n'
    config = tenfold / "semdrift.toml"
    config.write_text("".join(entry.format(name, json.dumps(f"{path}/{{date}}.csv")) for name, path in feeds.items()))
    once([bench.semdrift, "run", "--config", config])
    for name in feeds:
        once([bench.semdrift, "baseline", "approve", name, "--by", "bench", "--to", "2025-01-31", "--config", config])
    for line in ["status", "scorecard --quarter 2025Q4 --quarters 4"]:
        sizes = {loads: year, len(feeds) * 365: tenfold}
        flags = {size: [*line.split(), "--config", str(folder / "semdrift.toml")] for size, folder in sizes.items()}
        report({f"{line.split()[0]}, {size:,} loads": [bench.semdrift, *flags[size]] for size in sizes})


def pages(bench: Bench) -> None:
    measure(bench.semdrift, bench.work)


def growth(bench: Bench) -> None:
    print("\na usual size, and ten times it")
    for title, prepare, usual in CASES:
        sites = {size: Site(bench.semdrift, bench.work / f"{prepare.__name__}{size}") for size in (usual, 10 * usual)}
        commands: dict[str, Command] = {}
        for size, site in sites.items():
            shutil.rmtree(site.folder, ignore_errors=True)
            site.folder.mkdir()
            commands[title.format(size)] = site.command(prepare(site, size))
            site.keep_store()
        small, large = report(commands, before_round=[site.restore_store for site in sites.values()]).values()
        print(f"{large.seconds / small.seconds:.1f} times the time")


def spark(bench: Bench) -> None:
    print("\nSpark, with two executors of one core", flush=True)
    parquet = bench.work / "spark.parquet"
    once(tables("convert", generated(bench, bench.rows * 10), parquet))
    subprocess.run([sys.executable, HERE / "on_spark.py", bench.semdrift, parquet], check=True)


def main() -> None:
    known: list[Callable[[Bench], None]] = [profile, scaling, gate, readers, repair, ledger, pages, growth, spark]
    suites = {suite.__name__: suite for suite in known}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="+", choices=suites)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--csv", type=Path, help="profile this file, in place of a generated one")
    parser.add_argument("--work", type=Path, help="keep the generated files here; `scaling` and `spark` write 9 GB")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        tokeniser = build("--bench", "tokenise")
        bench = Bench(build("--bin", "semdrift"), tokeniser, work, arguments.rows, arguments.csv)
        for name in arguments.suites:
            suites[name](bench)


if __name__ == "__main__":
    main()
