"""What run.py needs of DuckDB and polars, each job in a process of its own so that its memory can be measured.

tables.py generate|numbers OUT ROWS COLUMNS | convert CSV OUT | deliver CSV FOLDER ENDING | announce CSV FOLDER
tables.py duckdb|polars FILE
"""

import hashlib
import sys
from itertools import cycle, islice
from pathlib import Path


def skewed(values: int) -> str:
    """A number below `values`, the low ones most often. `{r}` stands for a cell's own random integer."""
    return f"floor(pow({values}, {{r}} % 99991 / 99991))::int"


def word(values: int) -> str:
    return f"translate(left(md5({skewed(values)}::text), 8), '0123456789', 'ioulmnprst')"


def sparse(percent_null: int, cell: str) -> str:
    return f"CASE WHEN ({{r}} >> 40) % 100 >= {percent_null} THEN {cell} END"


def code(codes: str) -> str:
    return f"{codes.split()}[{skewed(len(codes.split()) + 1)}]"


MOMENT = "TIMESTAMP '2025-01-01' + to_seconds({r} % 31536000)"
# A registration export: 15 columns have more values than are counted exactly, and 11 are short code lists.
COLUMNS = {
    "badge": "printf('R%09d', row)",
    "person": "10000000 + {r} % 1500000",
    "purchase": "100000000000 + {r} % 900000000000",
    "show": f"printf('SHOW%03d', {skewed(120)})",
    "first_name": word(3000),
    "last_name": word(20000),
    "email": sparse(1, f"{word(20000)} || '.' || {{r}} % 9973 || '@example.com'"),
    "phone": sparse(25, "printf('%d-555-%04d', 200 + {r} % 797, ({r} >> 12) % 10000)"),
    "employer": sparse(8, f"""{word(30000)} || [', Inc.', ' GmbH', ' "Plus"'][1 + {skewed(30000)} % 3]"""),
    "position": sparse(15, f"'Head of ' || {word(400)}"),
    "address": sparse(20, f"({{r}} >> 20) % 9999 || ' ' || {word(4000)} || ' Road'"),
    "town": word(4000),
    "postcode": sparse(5, "printf('%05d', {r} % 99999)"),
    "created": f"strftime({MOMENT}, '%Y-%m-%dT%H:%M:%SZ')",
    "changed": MOMENT,
    "arrives": sparse(30, f"strftime({MOMENT}, '%m/%d/%Y')"),
    "amount": "printf('%.2f', 20 + {r} % 389 * (({r} >> 16) % 997) / 100)",
    "tax": "printf('%.2f', {r} % 127 * (({r} >> 16) % 251) / 100)",
    "discount": code("0.00 25.00 50.00 100.00"),
    "tickets": "1 + {r} % 5",
    "sessions": "{r} % 40",
    "rating": sparse(40, "{r} % 101"),
    "voucher": sparse(70, f"upper({word(300)})"),
    "lanyard": sparse(35, "'L' || 1000000 + {r} % 9000000"),
    "notes": sparse(95, f"'ask for ' || {word(400)} || ', hall 2'"),
    "kind": code("FULL DAY STUDENT COMP PRESS CREW"),
    "state": code("approved waiting refunded declined"),
    "country": code("GB US DE FR BR JP NA"),
    "region": code("N NE E SE S SW W NW"),
    "currency": code("GBP USD EUR BRL"),
    "method": code("card transfer invoice cash"),
    "channel": code("web mobile desk partner"),
    "newsletter": code("yes no"),
    "attended": code("true false"),
    "language": code("en pt de fr ja"),
    "sector": code("software santé logistics education finance"),
}


def generate(out: str, rows: str, columns: str) -> None:
    import duckdb

    kinds = enumerate(islice(cycle(COLUMNS.items()), int(columns)))
    cells = [f"{cell.format(r=f'(hash(row, {at}) >> 1)::bigint')} AS {name}_{at}" for at, (name, cell) in kinds]
    duckdb.sql(f"SELECT {', '.join(cells)} FROM range({int(rows)}) AS rows(row)").write_csv(out)


def numbers(out: str, rows: str, columns: str) -> None:
    import duckdb

    cells = [f"(hash(row, {at}) % 100000000 / 100)::decimal(8, 2) AS n{at}" for at in range(int(columns))]
    duckdb.sql(f"SELECT {', '.join(cells)} FROM range({int(rows)}) AS rows(row)").write_csv(out)


def announce(csv: str, folder: str) -> None:
    """A week of small loads and then the whole table, each with a manifest."""
    import duckdb

    table = duckdb.read_csv(csv, all_varchar=True)
    loads = [table.limit(20_000 + 100 * day, offset=30_000 * day) for day in range(7)]
    for day, load in enumerate([*loads, table], start=1):
        path = Path(folder, f"2026-01-{day:02}.csv")
        load.write_csv(str(path))
        ((rows, total),) = load.aggregate("count(*), sum(amount_16::decimal(18, 2))").fetchall()
        with path.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        path.with_suffix(".ctl").write_text(f"rows={rows}\ntotal={total}\nsha256={checksum}\n")


def deliver(csv: str, folder: str, ending: str) -> None:
    """A week of small loads, and then the whole table with its amounts in cents and a code changed."""
    import duckdb

    table = duckdb.read_csv(csv, all_varchar=True)
    loads = [table.limit(20_000, offset=20_000 * day) for day in range(7)]
    cents, recoded = "replace(amount_16, '.', '') AS amount_16", "replace(kind_25, 'COMP', 'CX') AS kind_25"
    loads.append(table.select(f"* REPLACE ({cents}, {recoded})"))
    for day, load in enumerate(loads, start=1):
        write = load.write_csv if ending == "csv" else load.write_parquet
        write(f"{folder}/2026-01-{day:02}.{ending}")


def convert(csv: str, out: str) -> None:
    import duckdb

    if out.endswith(".xlsx"):
        import polars as pl

        pl.read_csv(csv).write_excel(out, float_precision=2)
    else:
        duckdb.read_csv(csv).query("export", "COPY export TO '" + out.replace("'", "''") + "'")


def with_duckdb(path: str) -> None:
    import duckdb

    literal = path.replace("'", "''")
    print(duckdb.sql(f"SUMMARIZE FROM '{literal}'").fetchall())


def with_polars(path: str) -> None:
    import polars as pl

    match Path(path).suffix:
        case ".parquet":
            frame = pl.scan_parquet(path)
        case ".jsonl":
            frame = pl.scan_ndjson(path)
        case ".xlsx":
            frame = pl.read_excel(path).lazy()
        case _:
            frame = pl.scan_csv(path, try_parse_dates=False)
    every = pl.all()
    measures = {"nulls": every.null_count(), "distinct": every.n_unique(), "min": every.min(), "max": every.max()}
    measures["quartiles"] = pl.selectors.numeric().quantile(0.25)
    measures["top"] = every.value_counts(sort=True).head(20).implode()
    print(frame.select(measure.name.suffix(f" {name}") for name, measure in measures.items()).collect())


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["generate", out, rows, columns]:
            generate(out, rows, columns)
        case ["numbers", out, rows, columns]:
            numbers(out, rows, columns)
        case ["convert", csv, out]:
            convert(csv, out)
        case ["announce", csv, folder]:
            announce(csv, folder)
        case ["deliver", csv, folder, ending]:
            deliver(csv, folder, ending)
        case ["duckdb", path]:
            with_duckdb(path)
        case ["polars", path]:
            with_polars(path)
        case _:
            sys.exit(__doc__)
