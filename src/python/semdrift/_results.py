"""The JSON of the commands, as types. A field that a later release adds is in `json` before it has a name here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

_Result = TypeVar("_Result", "Finding", "Skipped", "Report", "Value", "Column", "Profile")


def _made(kind: type[_Result], json: Mapping[str, Any], /, **others: Any) -> _Result:
    """`from` is a keyword, and so has an underscore as a field."""
    known: dict[str, Any] = {known.name: json.get(known.name.rstrip("_")) for known in fields(kind)}
    return kind(**known | others)


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One way in which a load differs. `semdrift explain KIND` describes each kind."""

    kind: str
    severity: Literal["info", "warn", "stop"]
    evidence: Literal["exact", "statistical"]
    new: bool
    change: int | None
    column: str | None
    related: tuple[str, ...]
    from_: str | None
    to: str | None
    factor: float | None
    offset: float | None
    hours: float | None
    rule: str | None
    segment: str | None
    promise: str | None
    message: str

    def __str__(self) -> str:
        change = "" if self.change is None else f" (change {self.change})"
        return f"{self.severity} {self.kind}{f' in {self.column}' if self.column else ''}: {self.message}{change}"


@dataclass(frozen=True, kw_only=True)
class Skipped:
    """Something that could not be judged, and so is not known to be healthy."""

    column: str | None
    reason: str


@dataclass(frozen=True, kw_only=True)
class Report:
    """The judgement of one load. `held` is true where the command would exit with 1 or 3."""

    feed: str | None
    instance: str | None
    date: str | None
    rows: int
    shape_hash: str | None
    verdict: Literal["pass", "warn", "stop", "no_baseline"]
    findings: tuple[Finding, ...]
    skipped: tuple[Skipped, ...]
    trial: bool
    held: bool
    json: dict[str, Any] = field(repr=False, compare=False)

    def raise_if_held(self) -> None:
        if self.held:
            raise LoadHeld(self)

    def __str__(self) -> str:
        load = " ".join(filter(None, [self.feed, self.instance, self.date]))
        lines = [f"{load}{': ' if load else ''}{self.verdict}, {self.rows:,} rows", *map(str, self.findings)]
        if self.verdict == "no_baseline":
            lines.append(f"approve one with `semdrift baseline approve {self.feed} --by NAME`")
        return "\n  ".join(lines)


class LoadHeld(Exception):
    """The load was judged, and is not to be loaded."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


@dataclass(frozen=True, kw_only=True)
class Value:
    value: str
    count: int


@dataclass(frozen=True, kw_only=True)
class Column:
    """`min` and `max` are text for dates and times. A personal column has no `values`."""

    name: str
    type: Literal["boolean", "integer", "number", "date", "timestamp", "string", "empty"]
    nulls: int
    unparseable: int
    distinct: int
    min: float | str | None
    max: float | str | None
    mean: float | None
    median: float | None
    exact: bool
    withheld: str | None
    values: tuple[Value, ...]


@dataclass(frozen=True, kw_only=True)
class Profile:
    """The summary of a load."""

    rows: int
    malformed_rows: int
    shape_hash: str
    key: tuple[str, ...]
    columns: tuple[Column, ...]
    json: dict[str, Any] = field(repr=False, compare=False)

    def column(self, name: str) -> Column:
        return {column.name: column for column in self.columns}[name]


def report_of(json: dict[str, Any], exit_code: int) -> Report:
    findings = tuple(_made(Finding, finding, related=tuple(finding["related"])) for finding in json["findings"])
    skipped = tuple(_made(Skipped, skipped) for skipped in json["skipped"])
    trial = json.get("trial", False)
    return _made(Report, json, findings=findings, skipped=skipped, trial=trial, held=exit_code != 0, json=json)


def profile_of(json: dict[str, Any]) -> Profile:
    columns = (
        _made(Column, column, values=tuple(_made(Value, value) for value in column["values"]))
        for column in json["columns"]
    )
    return _made(Profile, json, key=tuple(json["key"] or ()), columns=tuple(columns), json=json)
