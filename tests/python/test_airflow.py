"""The sample DAG, in a real Airflow."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from exports import approved, deliver, recoded

SAMPLE = Path(__file__).parents[2] / "config" / "airflow_dag.py"
# `airflow dags test` always gives a run a logical date.
WITHOUT_LOGICAL_DATE = """
import runpy, sys
dag = runpy.run_path(sys.argv[1])["dag"]
dag.test(logical_date=None)
"""


def test_the_sample_dag_holds_a_changed_load_until_it_is_accepted(tmp_path):
    config = approved(tmp_path)
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags" / "sample.py").write_text(
        SAMPLE.read_text().replace("timedelta(minutes=10)", "timedelta(0)").replace("retries=6", "retries=1")
    )
    (tmp_path / "your-loader").write_text(f'#!/bin/sh\nbasename "$1" >>{tmp_path}/loaded\n')
    (tmp_path / "your-loader").chmod(0o755)
    (tmp_path / "loaded").touch()
    # semdrift is not on this PATH.
    variables = os.environ | {
        "PATH": f"{tmp_path}:/usr/bin:/bin",
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "false",
        "SCARF_ANALYTICS": "false",
        "SEMDRIFT_CONFIG": str(config),
        "REGISTRATIONS_EXPORTS": str(tmp_path),
    }

    def python(*arguments):
        return subprocess.run([sys.executable, *arguments], env=variables, capture_output=True, text=True)

    def query(sql):
        with closing(sqlite3.connect(tmp_path / "airflow.db")) as database:
            return database.execute(sql).fetchall()

    def run(*arguments):
        ran = python(*arguments)
        latest = "run_id = (SELECT run_id FROM dag_run ORDER BY id DESC)"
        states = query(f"SELECT state, try_number FROM task_instance WHERE {latest} ORDER BY task_id")
        assert states, ran.stdout + ran.stderr
        return [*states[0], states[1][0]], ran.stdout + ran.stderr

    def run_on(date):
        return run("-m", "airflow", "dags", "test", "registrations", date)

    migrated = python("-m", "airflow", "db", "migrate")
    assert migrated.returncode == 0, migrated.stderr
    assert run_on("2026-03-09")[0] == ["failed", 2, "upstream_failed"], "a missing file is waited for"

    deliver(tmp_path, "2026-03-10", recoded(10))
    states, log = run_on("2026-03-10")
    assert states == ["failed", 1, "upstream_failed"] and "COMP became CX" in log
    ((report,),) = query("SELECT value FROM xcom WHERE key = 'report'")
    assert json.loads(report)["findings"][0]["change"] == 1

    subprocess.run(["semdrift", "changes", "accept", "1", "--by", "ops"], cwd=tmp_path, check=True)
    assert run_on("2026-03-10")[0] == ["success", 1, "success"]

    today = datetime.now(UTC).date()
    for day in [today, today.fromordinal(today.toordinal() + 1)]:
        deliver(tmp_path, day, recoded(11))
    states, log = run("-c", WITHOUT_LOGICAL_DATE, tmp_path / "dags" / "sample.py")
    assert states == ["success", 1, "success"], log
    ((logical_date, began),) = query("SELECT logical_date, run_after FROM dag_run ORDER BY id DESC LIMIT 1")
    assert logical_date is None, log
    assert (tmp_path / "loaded").read_text().split() == [
        f"registrations_{day}.csv" for day in ["2026-03-10", began[:10]]
    ]
