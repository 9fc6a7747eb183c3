"""An Airflow 3 DAG in which semdrift stands between a vendor's file and the warehouse."""

import os
from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG
from semdrift.airflow import LOAD_DATE, SemdriftCheckOperator

CONFIG = os.environ.get("SEMDRIFT_CONFIG", "/var/lib/semdrift/semdrift.toml")
# A folder, or a URL such as sftp://acme@files.example.com/out
EXPORTS = os.environ.get("REGISTRATIONS_EXPORTS", "/srv/exports")
FILE = f"{EXPORTS}/registrations_{LOAD_DATE}.csv"

with DAG("registrations", schedule="30 6 * * *", start_date=datetime(2026, 1, 1, tzinfo=UTC), catchup=False) as dag:
    # A stop or a missing baseline fails the task at once. After `semdrift changes accept`, clear it and it passes.
    # The retries are for a file that has not come yet, or a server that is down.
    check = SemdriftCheckOperator(
        task_id="check",
        feed="registrations",
        file=FILE,
        date=LOAD_DATE,
        config=CONFIG,
        retries=6,
        retry_delay=timedelta(minutes=10),
    )
    load = BashOperator(task_id="load", bash_command='your-loader "$FILE"', env={"FILE": FILE}, append_env=True)

    check.set_downstream(load)
