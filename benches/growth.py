"""Sites at a usual size and at ten times it, for `run.py growth`. Cost should grow no faster than the work."""

import datetime
import json
import os
import random
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

FIRST_DAY = datetime.date(1980, 1, 1)
ROWS = 200
APPROVED_LOADS = 14


class Site(NamedTuple):
    semdrift: str
    folder: Path

    def command(self, line: str) -> list[str]:
        return [self.semdrift, *line.split(), "--config", str(self.folder / "semdrift.toml")]

    def run(self, line: str) -> str:
        done = subprocess.run(self.command(line), capture_output=True, text=True, check=False)
        if done.returncode == 2:
            raise RuntimeError(done.stderr)
        return done.stdout

    def configure(self, paths: dict[str, str]) -> None:
        tables = (f'[feeds.{feed}]\nvendor = "{feed}"\npath = "{path}"\n' for feed, path in paths.items())
        (self.folder / "semdrift.toml").write_text("".join(tables))

    def deliver(self, pattern: str, number: int, comp: str = "COMP") -> Path:
        """Writes the load of the day with this number."""
        chance = random.Random(f"{pattern}{number}")
        kinds, amounts = ["FULL", "FULL", "DAY", comp], ["495.00", "195.00", "49.99"]
        rows = (f"B{number}-{row},{chance.choice(kinds)},{chance.choice(amounts)}\n" for row in range(ROWS))
        return self.write(pattern.format(date=day(number)), "id,kind,amount\n" + "".join(rows))

    def write(self, name: str, text: str) -> Path:
        """The file is dated so that no pass waits for it to settle."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (0, 0))
        return path

    def keep_store(self) -> None:
        shutil.copy(self.folder / "semdrift.db", self.folder / "kept.db")

    def restore_store(self) -> None:
        """Puts the store back as it was, so that each run has the same work."""
        shutil.copy(self.folder / "kept.db", self.folder / "semdrift.db")
        os.sync()


def day(number: int) -> datetime.date:
    return FIRST_DAY + datetime.timedelta(days=number)


def idle_pass(site: Site, feeds: int) -> str:
    paths = {f"feed{number}": f"drop/export_{{date}}_feed{number}.csv" for number in range(feeds)}
    site.configure(paths)
    for path in paths.values():
        for number in range(30):
            site.deliver(path, number)
    site.run(f"run --now {day(29)}")
    for feed in paths:
        site.run(f"baseline approve {feed} --by bench")
    return f"run --now {day(29)}"


def check_one_instance(site: Site, instances: int) -> str:
    site.configure({"feed": "in/{instance}/{date}.csv"})
    for instance in range(instances):
        for number in range(APPROVED_LOADS):
            site.deliver(f"in/shop{instance}/{{date}}.csv", number)
    site.run(f"run --now {day(APPROVED_LOADS)}")
    site.run("baseline approve feed --by bench")
    return f"check feed {site.deliver('in/shop0/{date}.csv', APPROVED_LOADS)}"


def record(site: Site, loads: int, comp: Callable[[int], str]) -> None:
    site.configure({"feed": "in/{date}.csv"})
    for number in range(loads):
        site.deliver("in/{date}.csv", number, comp(number))
    site.run(f"run --now {day(loads)}")


def approval(site: Site, loads: int) -> str:
    record(site, loads, lambda _: "COMP")
    return "baseline approve feed --by bench"


def replay(site: Site, loads: int) -> str:
    """The code has a new name every ten loads, and nobody reviews it."""
    record(site, loads, lambda number: "COMP" if number < 2 * APPROVED_LOADS else f"C{number // 10}")
    return f"baseline approve feed --by bench --to {day(APPROVED_LOADS - 1)}"


def backfill(site: Site, loads: int) -> str:
    """The code has a new name every ten loads, and each is accepted. Then an early load comes late."""
    record(site, APPROVED_LOADS, lambda _: "COMP")
    site.run("baseline approve feed --by bench")
    for first in range(APPROVED_LOADS + 1, loads, 10):
        for number in range(first, first + 10):
            site.deliver("in/{date}.csv", number, f"C{first}")
        site.run(f"run --now {day(first + 9)}")
        for change in json.loads(site.run("changes list --unreviewed --format json"))["changes"]:
            site.run(f"changes accept {change['id']} --by bench")
    return f"check feed {site.deliver('in/{date}.csv', APPROVED_LOADS)}"


# What is measured, how its site is made, and the usual size.
CASES: list[tuple[str, Callable[[Site, int], str], int]] = [
    ("a pass with nothing new, {:,} feeds", idle_pass, 15),
    ("check, {:,} instances", check_one_instance, 50),
    ("approval of {:,} loads", approval, 900),
    ("replay of {:,} loads, unreviewed", replay, 300),
    ("replay of {:,} loads, accepted", backfill, 300),
]
