"""Pages of a busy server, for `run.py pages`: a ledger of 30,000 loads, 1,000 idle connections, and a pass at work."""

import http.client
import json
import resource
import shutil
import socket
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

LOADS = 30_000
IDLE_CONNECTIONS = 1_000
ROUNDS = 30
# The server reads the ledger in as it starts, and a visitor in those seconds waits for that.
WARM_UP_SECONDS = 20
# These are recorded beforehand. The rest of the demo's year is left for the pass.
RECORDED_DAYS = 300
APPROVED_TO = "2025-01-31"
NOW = "2026-01-01T06:00"


class Ledger(NamedTuple):
    semdrift: str
    folder: Path

    def command(self, line: str) -> list[str]:
        return [self.semdrift, *line.split(), "--config", str(self.folder / "semdrift.toml"), "--now", NOW]

    def run(self, line: str) -> str:
        done = subprocess.run(self.command(f"{line} --format json"), capture_output=True, text=True, check=False)
        if done.returncode == 2:
            raise RuntimeError(done.stderr)
        return done.stdout

    def loads(self) -> int:
        with closing(sqlite3.connect(self.folder / "semdrift.db")) as store:
            return int(store.execute("SELECT count(*) FROM loads").fetchone()[0])


def many_feeds(exports: Path, copies: int) -> dict[str, Path]:
    """By its folder, where each series of loads comes from. Every feed of the demo is sent many times."""
    feeds = sorted(path for path in exports.iterdir() if any(path.glob("*.csv")))
    return {f"{feeds[at % len(feeds)].name}_{at}": feeds[at % len(feeds)] for at in range(copies)}


def one_feed(exports: Path, copies: int) -> dict[str, Path]:
    return {f"registrations/show{at}": exports / "registrations" for at in range(copies)}


def deliver(ledger: Ledger, series: dict[str, Path], days: slice) -> None:
    for name, source in series.items():
        (ledger.folder / name).mkdir(parents=True, exist_ok=True)
        for file in sorted(source.glob("*.csv"))[days]:
            (ledger.folder / name / file.name).hardlink_to(file)


def prepare(ledger: Ledger, series: dict[str, Path]) -> None:
    """Nobody reviews the changes, which makes the most work for the pages."""
    shutil.rmtree(ledger.folder, ignore_errors=True)
    deliver(ledger, series, slice(RECORDED_DAYS))
    feeds = {name.split("/")[0]: "{instance}/{date}.csv" if "/" in name else "{date}.csv" for name in series}
    entries = (
        f'[feeds.{feed}]\nvendor = "v{at % 4}"\npath = "{feed}/{files}"\n'
        for at, (feed, files) in enumerate(feeds.items())
    )
    (ledger.folder / "semdrift.toml").write_text('schedule = "*/30 * * * * *"\n' + "".join(entries))
    ledger.run("run")
    for feed in feeds:
        ledger.run(f"baseline approve {feed} --by bench --to {APPROVED_TO}")


def time_pages(ledger: Ledger, series: dict[str, Path]) -> None:
    token = json.loads(ledger.run("user add bench --role reviewer"))["token"]
    changes = json.loads(ledger.run("changes list --kind category_recoded"))["changes"]
    feed_page = "-".join(["feed", changes[0]["feed"], *changes[0]["instances"][:1]])
    pages = ["index", "changes", feed_page, f"change-{changes[0]['id']}", "vendor-v0", "records"]
    with ExitStack() as stack:
        server = subprocess.Popen(
            ledger.command("serve --listen 0 --verbose"), stderr=stack.enter_context(open(ledger.folder / "log", "w"))
        )
        stack.callback(server.wait)
        stack.callback(server.terminate)
        time.sleep(WARM_UP_SECONDS)
        port = int((ledger.folder / "log").read_text().splitlines()[0].rsplit(":", 1)[1])

        def get(page: str) -> float:
            connection, start = http.client.HTTPConnection("127.0.0.1", port), time.perf_counter()
            connection.request("GET", f"/{page}.html", headers={"Authorization": f"Bearer {token}"})
            answer = connection.getresponse()
            if answer.status != 200 or not answer.read():
                raise RuntimeError(f"{page}: {answer.status}")
            connection.close()
            return (time.perf_counter() - start) * 1000

        first = {page: get(page) for page in pages}
        deliver(ledger, series, slice(RECORDED_DAYS, None))
        while ledger.loads() == LOADS:
            time.sleep(0.1)
        idle = [stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(IDLE_CONNECTIONS)]
        rounds = [{page: get(page) for page in pages} for _ in range(ROUNDS)]
        was_at_work = ledger.loads() < len(series) * 365
        idle[0].setblocking(False)
        try:
            was_held = idle[0].recv(1) != b""
        except BlockingIOError:
            was_held = True
        for page in pages:
            times = sorted(round_[page] for round_ in rounds)
            median, slowest = statistics.median(times), times[-1]
            print(f"{page:34}first {first[page]:4.0f} ms, then median {median:3.0f} ms, slowest {slowest:3.0f} ms")
        peak = next(
            line for line in Path(f"/proc/{server.pid}/status").read_text().splitlines() if line.startswith("VmHWM")
        )
        print(f"the server's peak, with the pass: {int(peak.split()[1]) / 1024:.0f} MiB")
        print(f"to the end a pass was at work: {was_at_work}, and the connections open: {was_held}", flush=True)


SHAPES: list[Callable[[Path, int], dict[str, Path]]] = [many_feeds, one_feed]


def measure(semdrift: str, work: Path) -> None:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4 * IDLE_CONNECTIONS, hard), hard))
    subprocess.run([semdrift, "demo", work / "year"], stdout=subprocess.DEVNULL, check=True)
    for shape in SHAPES:
        ledger, series = Ledger(semdrift, work / shape.__name__), shape(work / "year/exports", LOADS // RECORDED_DAYS)
        prepare(ledger, series)
        print(f"\n{LOADS:,} loads in {shape.__name__.replace('_', ' ')}", flush=True)
        time_pages(ledger, series)
