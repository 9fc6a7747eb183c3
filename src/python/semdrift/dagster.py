"""An asset check for Dagster that holds a load."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal

import dagster

from ._commands import check
from ._results import Report

__all__ = ["check_result", "semdrift_check"]


def check_result(report: Report) -> dagster.AssetCheckResult:
    """A report as the result of a check of your own. Only a held load is an error, and so blocks."""
    return dagster.AssetCheckResult(
        passed=report.verdict == "pass" and not report.held,
        severity=dagster.AssetCheckSeverity.ERROR if report.held else dagster.AssetCheckSeverity.WARN,
        description=str(report),
        metadata={"verdict": report.verdict, "rows": report.rows, "report": dagster.MetadataValue.json(report.json)},
    )


def _day_of_partition(context: dagster.AssetCheckExecutionContext) -> str | None:
    key = context.run.tags.get("dagster/partition", "")
    return key if re.fullmatch(r"\d{4}-\d\d-\d\d", key) else None


def semdrift_check(
    asset: dagster.AssetsDefinition | dagster.AssetKey | str,
    *,
    feed: str,
    date: Callable[[dagster.AssetCheckExecutionContext], str] | None = None,
    instance: str | None = None,
    fail_on: Literal["warn", "stop"] = "stop",
    config: str | os.PathLike[str] | None = None,
    server: str | None = None,
    env: Mapping[str, str] | None = None,
    name: str = "semdrift",
    blocking: bool = True,
    partitions_def: dagster.PartitionsDefinition[str] | None = None,
) -> dagster.AssetChecksDefinition:
    """A check of an asset whose value is a path, a URL or a frame, or None where the feed is a database.

    The load's date is what `date` gives, or else the run's daily partition, or else that in the file's name.
    Give `partitions_def` where a partitioned asset is only named by its key.
    """
    settings: dict[str, Any] = {"name": name, "blocking": blocking, "description": f"semdrift judges the feed {feed}"}
    # A check without the asset's partitions would be handed all of them at once.
    if partitions := partitions_def or getattr(asset, "partitions_def", None):
        settings["partitions_def"] = partitions

    @dagster.asset_check(asset=asset, **settings)
    def judge(context: dagster.AssetCheckExecutionContext, load: Any) -> dagster.AssetCheckResult:
        day = date(context) if date else _day_of_partition(context)
        report = check(feed, load, date=day, instance=instance, fail_on=fail_on, config=config, server=server, env=env)
        return check_result(report)

    return judge
