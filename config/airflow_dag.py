"""An Airflow 3 DAG in which semdrift stands between a vendor's file and the warehouse."""

from datetime import UTC, datetime

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG("registrations", schedule="30 6 * * *", start_date=datetime(2026, 1, 1, tzinfo=UTC), catchup=False):
    load_file = {"FILE": "/srv/exports/registrations_{{ ds }}.csv", "DATE": "{{ ds }}"}

    # A stop (exit 1) fails the task, and so does a missing baseline (3). A retry gives the same verdict and
    # no second alert. After `semdrift changes accept`, clear the task and it passes.
    check = BashOperator(
        task_id="check",
        bash_command='semdrift check registrations "$FILE" --date "$DATE" --config /var/lib/semdrift/semdrift.toml',
        env=load_file,
        append_env=True,
    )
    load = BashOperator(task_id="load", bash_command='your-loader "$FILE"', env=load_file, append_env=True)

    check.set_downstream(load)
