"""An operator for Airflow 3 that holds a load."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from airflow.sdk import BaseOperator, Context

from ._commands import check

try:
    from airflow.sdk.exceptions import AirflowFailException
except ImportError:
    # Airflow 3.0 and 3.1 have it here.
    from airflow.exceptions import AirflowFailException  # type: ignore[no-redef, unused-ignore]

# A run that is started by hand, by an asset or through the API may have no logical date, and then has no `ds`.
LOAD_DATE = "{{ (dag_run.logical_date or dag_run.run_after).strftime('%Y-%m-%d') }}"

__all__ = ["LOAD_DATE", "SemdriftCheckOperator"]


class SemdriftCheckOperator(BaseOperator):
    """Runs `semdrift.check`, and returns the report's JSON. A held load's is in the XCom `report`.

    A held load fails the task at once, since a retry gives the same verdict. Where semdrift cannot do its job, as
    when the file has not come, the task's retries apply.
    """

    template_fields: Sequence[str] = ("feed", "file", "date", "instance", "expect_rows", "config", "server", "env")

    def __init__(
        self,
        *,
        feed: str,
        file: str | None = None,
        date: str | None = None,
        instance: str | None = None,
        expect_rows: int | str | None = None,
        dry_run: bool = False,
        fail_on: Literal["warn", "stop"] = "stop",
        config: str | None = None,
        server: str | None = None,
        env: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.feed = feed
        self.file = file
        self.date = date
        self.instance = instance
        self.expect_rows = expect_rows
        # Every operator has a method `dry_run`.
        self.is_dry_run = dry_run
        self.fail_on = fail_on
        self.config = config
        self.server = server
        self.env = env

    def execute(self, context: Context) -> dict[str, Any]:
        report = check(
            self.feed,
            self.file,
            date=self.date,
            instance=self.instance,
            expect_rows=None if self.expect_rows is None else int(self.expect_rows),
            dry_run=self.is_dry_run,
            fail_on=self.fail_on,
            config=self.config,
            server=self.server,
            env=self.env,
        )
        self.log.info("%s", report)
        context["ti"].xcom_push("report", report.json)
        if report.held:
            raise AirflowFailException(f"semdrift holds {report}")
        return report.json
