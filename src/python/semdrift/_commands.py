"""`check`, `diff` and `profile`. Their keywords are the flags of the commands."""

import datetime
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Literal

from ._data import Data, as_path, is_path
from ._program import run
from ._results import Profile, Report, profile_of, report_of


def check(
    feed: str,
    data: Data | None = None,
    *,
    date: str | datetime.date | None = None,
    instance: str | None = None,
    expect_rows: int | None = None,
    dry_run: bool = False,
    fail_on: Literal["warn", "stop"] = "stop",
    config: str | os.PathLike[str] | None = None,
    server: str | None = None,
    now: str | datetime.datetime | None = None,
    env: Mapping[str, str] | None = None,
) -> Report:
    """Judges and records one load. A stop is a result, and no exception: see `Report.held`.

    Leave out `data` for a feed that is a database. A frame without a `date` is today's load. `env` adds variables
    for this call alone, such as SEMDRIFT_TOKEN for a `server`.
    """
    options = {
        "date": date,
        "instance": instance,
        "expect_rows": expect_rows,
        "dry_run": dry_run,
        "fail_on": fail_on,
        "config": config,
        "server": server,
        "now": now,
    }
    with ExitStack() as stack:
        paths = [] if data is None else [stack.enter_context(as_path(data))]
        if not paths or is_path(data):
            return report_of(*run("check", [feed, *paths], options, env=env))
        # The name of a temporary file must not pass for a date or an instance.
        frame = stack.enter_context(open(paths[0], "rb"))
        return report_of(*run("check", [feed, "-"], options, stdin=frame, env=env))


def _read_flags(read: Mapping[str, str | int | bool] | None) -> dict[str, object]:
    """`--header` takes its truth as a word, where `--plain` takes none."""
    return {name: str(value).lower() if name == "header" else value for name, value in (read or {}).items()}


def diff(
    old: Data,
    new: Data,
    *,
    key: str | Sequence[str] = (),
    fail_on: Literal["warn", "stop"] = "stop",
    read: Mapping[str, str | int | bool] | None = None,
) -> Report:
    """The findings between two loads. It needs no configuration. `read` overrides guesses, as `{"sheet": "Export"}`."""
    with as_path(old) as before, as_path(new) as after:
        return report_of(*run("diff", [before, after], _read_flags(read) | {"key": key, "fail_on": fail_on}))


def profile(
    data: Data,
    *,
    key: str | Sequence[str] = (),
    personal: str | Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
    read: Mapping[str, str | int | bool] | None = None,
) -> Profile:
    """Profiles a load. It needs no configuration. `out` saves the profile, which `check` and `diff` take as a load."""
    with as_path(data) as path:
        return profile_of(run("profile", [path], _read_flags(read) | {"key": key, "personal": personal, "out": out})[0])
