"""The asset check, in a real Dagster."""

import dagster
import pytest
from exports import approved, deliver, export, recoded
from semdrift.dagster import semdrift_check

PARTITIONS = dagster.StaticPartitionsDefinition(["2026-03-09", "emea"])


def materialise(config, load, partition=None, **options):
    """The check's result, and whether the asset behind it was made."""

    @dagster.asset(partitions_def=PARTITIONS if partition else None)
    def delivered():
        return load

    @dagster.asset(partitions_def=PARTITIONS if partition else None, deps=[delivered])
    def loaded():
        pass

    check = semdrift_check(delivered, feed="registrations", config=config, **options)
    with dagster.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        result = dagster.materialize(
            [delivered, check, loaded], partition_key=partition, instance=instance, raise_on_error=False
        )
    return next(iter(result.get_asset_check_evaluations()), None), bool(
        result.asset_materializations_for_node("loaded")
    )


@pytest.fixture
def config(tmp_path):
    return approved(tmp_path)


def test_a_stop_blocks_what_is_downstream_and_a_pass_does_not(config):
    sound, is_loaded = materialise(config, export(9), partition="2026-03-09")
    assert sound.passed and is_loaded and sound.metadata["report"].value["date"] == "2026-03-09"
    stopped, is_loaded = materialise(config, deliver(config.parent, "2026-03-10", recoded(10)), partition="emea")
    assert (stopped.passed, stopped.severity.value, is_loaded) == (False, "ERROR", False)
    assert "COMP became CX" in stopped.description
    assert materialise(config, "gone.csv") == (None, False)


def test_a_warning_only_blocks_where_that_is_asked_for(config):
    load = export(9)
    load.loc[::5, "channel"] = None
    for fail_on, expected in [("stop", ("WARN", True)), ("warn", ("ERROR", False))]:
        warned, is_loaded = materialise(config, load, date=lambda _: "2026-03-09", fail_on=fail_on)
        assert not warned.passed and (warned.severity.value, is_loaded) == expected
