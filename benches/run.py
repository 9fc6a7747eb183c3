"""Benchmarks of the release binary, as a user runs it. docs/performance.md holds the figures.

pip install duckdb polars pyarrow pyspark fastexcel xlsxwriter
python benches/run.py [SUITE...] [OPTIONS]      # by default `summary`, the table of speed, memory and size
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from growth import CASES, Site
from measuring import HERE, Bench, Command, build, converted, emptied, generated, once, report, tables
from pages import measure
from profiling import check, formats, profile, scaling, summary
from queries import write_feed, write_log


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
        folder = emptied(bench.work / f"readers{shapes}")
        semdrift: Command = [bench.semdrift, "--config", write_feed(folder)]
        log = write_log(folder, 1_000_000, shapes)
        once([*semdrift, "run"])
        listing: Command = [*semdrift, "readers", "feed"]
        title = f"{shapes:,} different queries, {log.stat().st_size / 1e6:.0f} MB"
        report({title: listing, "the same log again": listing}, before_round=[log.touch])


def repair(bench: Bench) -> None:
    for ending in ["csv", "parquet"]:
        print(f"\n{bench.rows:,} rows of {ending}, with a factor on every row and a recode")
        folder = emptied(bench.work / f"repair-{ending}")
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
    year, tenfold = bench.work / "year", emptied(bench.work / "tenfold")
    report({"demo": [bench.semdrift, "demo", year]})
    loads = len(list(year.glob("exports/**/*.csv")))
    print(f"the store holds {(year / 'semdrift.db').stat().st_size / loads / 1000:.1f} KB a load")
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
            emptied(site.folder)
            commands[title.format(size)] = site.command(prepare(site, size))
            site.keep_store()
        small, large = report(commands, before_round=[site.restore_store for site in sites.values()]).values()
        print(f"{large.seconds / small.seconds:.1f} times the time")


def spark(bench: Bench) -> None:
    print("\nSpark, with two executors of one core", flush=True)
    parquet = converted(generated(bench, bench.rows * 10), "parquet")
    subprocess.run([sys.executable, HERE / "on_spark.py", bench.semdrift, parquet], check=True)


def main() -> None:
    known: list[Callable[[Bench], object]] = [summary, profile, formats, check, scaling]
    known += [gate, readers, repair, ledger, pages, growth, spark]
    suites = {suite.__name__: suite for suite in known}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(suites))
    parser.add_argument("--binary", help="measure this one, and build none")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--csv", type=Path, help="profile this file, in place of a generated one")
    parser.add_argument("--work", type=Path, help="keep the generated files here; `scaling` and `spark` write 9 GB")
    arguments = parser.parse_args()
    for name in set(arguments.suites) - set(suites):
        parser.error(f"there is no suite {name}")
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        bench = Bench(arguments.binary or build("--bin", "semdrift"), work, arguments.rows, arguments.csv)
        for name in arguments.suites or ["summary"]:
            suites[name](bench)


if __name__ == "__main__":
    main()
