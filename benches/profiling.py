"""Reading and profiling, beside DuckDB and polars, and what a profile costs in memory and in the store."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from growth import Site, day
from measuring import Bench, Command, Cost, converted, emptied, generated, once, report, tables

DUCKDB, POLARS = "DuckDB SUMMARIZE", "polars"
WIDE_COLUMNS = 1000
MOST_COLUMNS = 4096
# With so many rows, each column of distinct numbers has filled its counter and all of its sketches.
ROWS_OF_NUMBERS = 80_000
STORED_ROWS, STORED_COLUMNS, STORED_LOADS, APPROVED_LOADS = 20_000, 40, 120, 14


def profiling(bench: Bench, path: Path) -> Command:
    return [bench.semdrift, "profile", path, "--out", bench.work / "export.profile"]


def beside_peers(bench: Bench, path: Path, peers: list[str]) -> dict[str, Cost]:
    print(f"\n{path.name}, {path.stat().st_size / 1e6:.0f} MB")
    commands = {DUCKDB: tables("duckdb", path), POLARS: tables("polars", path)}
    return report({"semdrift": profiling(bench, path)} | {peer: commands[peer] for peer in peers})


def export(bench: Bench) -> Path:
    if bench.csv is None:
        return generated(bench, bench.rows)
    # Its copies in other formats are written beside it.
    path = emptied(bench.work / "given") / "export.csv"
    path.symlink_to(bench.csv.resolve())
    return path


def profile(bench: Bench) -> list[float]:
    """Gives how many times as fast as DuckDB it is, on CSV and on Parquet."""
    csv = export(bench)
    costs = [beside_peers(bench, path, [DUCKDB, POLARS]) for path in [csv, converted(csv, "parquet")]]
    return [cost[DUCKDB].seconds / cost["semdrift"].seconds for cost in costs]


def formats(bench: Bench) -> None:
    for ending in ["csv.gz", "jsonl"]:
        beside_peers(bench, converted(generated(bench, bench.rows), ending), [DUCKDB, POLARS])
    # DuckDB would have to download an extension for this.
    beside_peers(bench, converted(generated(bench, bench.rows // 20), "xlsx"), [POLARS])


def check(bench: Bench) -> None:
    print("\ncheck, with a contract for every column, and a manifest with a count, a sum and a checksum")
    site = Site(bench.semdrift, emptied(bench.work / "check"))
    once(tables("announce", generated(bench, bench.rows), site.folder))
    config = site.folder / "semdrift.toml"
    config.write_text('[feeds.feed]\nvendor = "v"\npath = "{date}.csv"\nmanifest = "{date}.ctl"\nsettle = "0s"\n')
    site.run("run --now 2026-01-07T12:00")
    site.run("baseline approve feed --to 2026-01-07 --by bench")
    (site.folder / "contract.yaml").write_text(site.run("contract export feed"))
    config.write_text(config.read_text() + 'contract = "contract.yaml"\n')
    load = site.folder / "2026-01-08.csv"
    report({"semdrift": site.command(f"check feed {load} --dry-run"), DUCKDB: tables("duckdb", load)})


def scaling(bench: Bench) -> None:
    print("\nten times the rows")
    report({f"{rows:,} rows": profiling(bench, generated(bench, rows)) for rows in [bench.rows, bench.rows * 10]})


def width(bench: Bench) -> float:
    """Gives how many times as long a wide table takes."""
    print("\nas many cells in more columns")
    shapes = [(bench.rows, 36), (bench.rows * 36 // WIDE_COLUMNS, WIDE_COLUMNS)]
    narrow, wide = report({f"{r:,} rows x {c:,}": profiling(bench, generated(bench, r, c)) for r, c in shapes}).values()
    return wide.seconds / narrow.seconds


def memory(bench: Bench) -> tuple[float, float]:
    """Gives the MiB for one more column of distinct numbers, and for the most columns."""
    print("\ncolumns of distinct numbers")
    paths = {columns: bench.work / f"numbers{columns}.csv" for columns in [WIDE_COLUMNS, MOST_COLUMNS]}
    for columns, path in paths.items():
        if not path.exists():
            once(tables("numbers", path, ROWS_OF_NUMBERS, columns))
    wide, widest = report({f"{columns:,} columns": profiling(bench, path) for columns, path in paths.items()}).values()
    return (widest.mebibytes - wide.mebibytes) / (MOST_COLUMNS - WIDE_COLUMNS), widest.mebibytes


def stored(bench: Bench) -> float:
    """Gives the KB by which the store grows for a load that is past `keep_samples`."""
    site = Site(bench.semdrift, emptied(bench.work / "stored"))
    site.configure({"feed": "{date}.csv"})
    with generated(bench, STORED_ROWS * STORED_LOADS, STORED_COLUMNS).open() as lines:
        header = next(lines)
        for number in range(STORED_LOADS):
            site.write(f"{day(number)}.csv", header + "".join(next(lines) for _ in range(STORED_ROWS)))
    site.run(f"run --now {day(APPROVED_LOADS - 1)}T12:00")
    site.run(f"baseline approve feed --to {day(APPROVED_LOADS - 1)} --by bench")
    sizes = []
    for loads in [STORED_LOADS * 2 // 3, STORED_LOADS]:
        site.run(f"run --now {day(loads - 1)}T12:00")
        with closing(sqlite3.connect(site.folder / "semdrift.db")) as store:
            sizes.append(
                store.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
            )
    changes = json.loads(subprocess.check_output(site.command("changes list --format json")))["changes"]
    print(f"\n{STORED_LOADS} loads of {STORED_ROWS:,} rows x {STORED_COLUMNS} have {len(changes)} changes")
    return float(sizes[1] - sizes[0]) / (STORED_LOADS // 3) / 1000


def summary(bench: Bench) -> None:
    (csv, parquet), wide, (column, widest), load = profile(bench), width(bench), memory(bench), stored(bench)
    binary = Path(shutil.which(bench.semdrift) or bench.semdrift)
    rows = {
        "CSV, against DuckDB": f"{csv:.1f}x as fast",
        "Parquet, against DuckDB": f"{parquet:.1f}x as fast",
        f"{WIDE_COLUMNS:,} columns, against 36 with as many cells": f"{wide:.2f}x the time",
        "Memory for a column of distinct numbers": f"{column:.2f} MiB",
        f"Memory for {MOST_COLUMNS:,} of them": f"{widest:,.0f} MiB",
        "The store, for a load past keep_samples": f"{load:.0f} KB",
        "The binary": f"{binary.stat().st_size / 1e6:.1f} MB",
    }
    print("", *(f"{name:50}{figure}" for name, figure in rows.items()), sep="\n")
