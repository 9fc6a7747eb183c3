"""The installed wheel, on paths and on frames."""

import datetime
import pickle
import subprocess
import sys

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import semdrift
from exports import approved, deliver, export, recoded

FRAMES = {
    "pandas": lambda frame: frame,
    "pandas, shuffled, with categories": lambda frame: frame.sample(frac=1, random_state=1).astype(
        {"channel": "category"}
    ),
    "polars": lambda frame: pl.from_pandas(frame).with_columns(pl.col("channel").cast(pl.Categorical)),
    "duckdb": lambda frame: duckdb.from_df(frame),
    "pyarrow": lambda frame: pa.Table.from_pandas(frame).to_reader(max_chunksize=100),
}


@pytest.fixture
def config(tmp_path):
    return approved(tmp_path)


@pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)
def test_a_frame_is_judged_as_its_file_is(config, convert):
    sound = semdrift.check("registrations", convert(export(9)), date=datetime.date(2026, 3, 9), config=config)
    assert (sound.verdict, sound.held, sound.rows, sound.findings) == ("pass", False, 600, ())
    file = deliver(config.parent, "2026-03-10", recoded(10))
    of_file = semdrift.check("registrations", file, config=config, dry_run=True)
    of_frame = semdrift.check("registrations", convert(recoded(10)), date="2026-03-10", config=config)
    for report in [of_file, of_frame, semdrift.diff(convert(export(9)), convert(recoded(10)))]:
        assert [(it.kind, it.column, it.from_, it.to) for it in report.findings] == [
            ("category_recoded", "reg_type", "COMP", "CX")
        ]
    assert (of_file.findings[0].change, of_frame.findings[0].change, of_file.date) == (None, 1, "2026-03-10")
    with pytest.raises(semdrift.LoadHeld, match="COMP became CX") as held:
        of_frame.raise_if_held()
    assert pickle.loads(pickle.dumps(held.value)).report == of_frame


@pytest.mark.parametrize("ids", [pd.RangeIndex(3), [0, 1, 2], [7, 2, 5]])
def test_a_named_index_is_the_first_column(ids):
    frame = pd.DataFrame({"kind": ["a", "b", "a"]}, index=pd.Index(ids, name="id"))
    assert [column.name for column in semdrift.profile(frame).columns] == ["id", "kind"]


def test_a_profile_is_typed_and_can_be_saved_and_checked(config, tmp_path):
    profile = semdrift.profile(recoded(9), key="id", personal=["channel"], out=tmp_path / "load.profile")
    amount = profile.column("amount")
    assert (profile.rows, profile.key, amount.type, amount.min, amount.max) == (600, ("id",), "number", 49.99, 495)
    assert sum(value.count for value in profile.column("reg_type").values) == 600
    assert (profile.column("channel").withheld, profile.column("channel").values) == ("personal", ())
    assert (
        semdrift.check("registrations", tmp_path / "load.profile", date="2026-03-09", config=config).verdict == "stop"
    )


def test_a_name_stays_a_name_and_guesses_can_be_overridden(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    (tmp_path / "--help; x.csv").write_text("-id,größe\n1,5\n2,6\n")
    assert semdrift.profile("--help; x.csv", key=["-id"]).column("größe").max == 6
    assert semdrift.profile("--help; x.csv", read={"header": False, "skip_rows": 0}).rows == 3
    assert subprocess.check_output([sys.executable, "-m", "semdrift", "--version"]).startswith(b"semdrift ")


def test_trouble_of_our_own_is_an_error_and_half_a_frame_is_never_recorded(config):
    def breaking_off():
        yield from pa.Table.from_pandas(export(9)).to_batches(max_chunksize=100)[:2]
        raise OSError("the query failed")

    half = pa.RecordBatchReader.from_batches(pa.Table.from_pandas(export(9)).schema, breaking_off())
    for feed, data, cause in [
        ("registrations", half, "the query failed"),
        ("registrations", "gone.csv", "gone.csv"),
        ("registration", export(9), "no feed"),
    ]:
        with pytest.raises(semdrift.SemdriftError, match=cause):
            semdrift.check(feed, data, date="2026-03-09", config=config)
    assert b"2026-03-09" not in subprocess.check_output(["semdrift", "history", "registrations", "--config", config])
    with pytest.raises(TypeError, match="not LazyFrame"):
        semdrift.profile(pl.LazyFrame({"id": [1]}))


def test_a_load_without_a_baseline_is_held_and_one_on_trial_is_not(tmp_path):
    config = approved(tmp_path, "trial = true\n")
    config.write_text(config.read_text() + '[feeds.new]\nvendor = "acme"\npath = "new/{date}.csv"\n')
    on_trial, new = (
        semdrift.check(feed, recoded(9), date="2026-03-09", config=config) for feed in ["registrations", "new"]
    )
    assert [(it.verdict, it.trial, it.held) for it in [on_trial, new]] == [
        ("stop", True, False),
        ("no_baseline", False, True),
    ]
