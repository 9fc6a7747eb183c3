"""A feed and a query log, for the benchmark of `semdrift readers`."""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path

COLUMNS = ["id", "reg_type", "amount", "channel", *(f"q{number}" for number in range(32))]
CODES = ["FULL", "DAY", "STUDENT", "COMP"]
QUERIES = [
    "select {a}, count(*) as n{shape} from raw.regs where reg_type = '{code}' and id > {number} group by 1",
    "select * from raw.regs r{shape} where id = {number} limit 10",
    "with recent as (\n  select * from raw.regs where {a} is not null and id > {number}\n), totals as (\n"
    "  select {b}, sum(amount) as total_{shape}, case reg_type when '{code}' then 0 when 'DAY' then 1 end as tier\n"
    "  from recent join crm.accounts a on a.badge = recent.id\n  where channel in ('web', 'desk') group by 1, 3\n)\n"
    "select *, rank() over (order by total_{shape} desc) from totals order by 2 desc",
    "select o.total, c.name as name_{shape} from shop.orders o left join shop.customers c using (customer_id) "
    "where o.state = '{code}' and o.id = {number}",
]


def write_feed(folder: Path) -> Path:
    rows = [COLUMNS, *([str(row), CODES[row % 4], "5", "web", *"A" * 32] for row in range(200))]
    (folder / "2026-01-05.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    config = folder / "semdrift.toml"
    feed = 'vendor = "v"\npath = "{date}.csv"\nsettle = "0s"\ntable = "raw.regs"\nreaders = ["log.csv"]\n'
    config.write_text(f"[feeds.feed]\n{feed}")
    return config


def write_log(folder: Path, statements: int, shapes: int) -> Path:
    """Three of four statements read the feed. Those of one shape differ in their literals."""
    path, chance = folder / "log.csv", random.Random(1)
    with path.open("w", newline="") as file:
        log = csv.writer(file)
        log.writerow(["QUERY_TEXT", "USER_NAME", "START_TIME"])
        for number in range(statements):
            shape = number % shapes
            columns = {"a": COLUMNS[shape // 4 % 36], "b": COLUMNS[shape // 144 % 36]}
            text = QUERIES[shape % 4].format(shape=shape, number=number, code=chance.choice(CODES), **columns)
            log.writerow([text, f"user{shape % 50}", datetime(2026, 1, 5) + timedelta(seconds=8 * number)])
    return path
