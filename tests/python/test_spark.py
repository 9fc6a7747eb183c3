"""Real Spark on loopback: classic with two executor processes, and through Spark Connect."""

import importlib.util
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import exports
import pytest
from pyspark import TaskContext
from pyspark.sql import SparkSession
from pyspark.sql.connect.session import SparkSession as ConnectSession
from semdrift.spark import profile

export = partial(exports.export, rows=20_000)

CLUSTER = "local-cluster[2,1,1024]"
SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.master.rest.enabled": "false",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "1000",
}


def classic(_):
    session = SparkSession.builder.master(CLUSTER).config(map=SETTINGS).getOrCreate()
    yield session
    session.stop()


def connect(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    binding = {"spark.connect.grpc.binding.address": address[0], "spark.connect.grpc.binding.port": address[1]}
    flags = [word for name, value in (SETTINGS | binding).items() for word in ["--conf", f"{name}={value}"]]
    main = ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    server = subprocess.Popen(["spark-submit", "--master", CLUSTER, *flags, *main], cwd=folder, start_new_session=True)
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(address) == 0:
                    break
            time.sleep(0.5)
        session = ConnectSession(f"sc://{address[0]}:{address[1]}")
        yield session
        session.stop()
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.fixture(scope="module", params=[classic, connect])
def spark(request, tmp_path_factory):
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable)
    yield from request.param(tmp_path_factory.mktemp("spark"))


def semdrift(folder, line):
    ran = subprocess.run(["semdrift", *line.split(), "--format", "json"], cwd=folder, capture_output=True, text=True)
    assert ran.stdout, ran.stderr
    return json.loads(ran.stdout)


def test_the_findings_are_those_of_one_machine_though_a_task_is_retried(spark, tmp_path):
    (tmp_path / "semdrift.toml").write_text('[feeds.f]\nvendor = "v"\npath = "{date}.parquet"\nkey = "id"\n')
    for day in range(1, 9):
        export(day).to_parquet(tmp_path / f"2026-03-0{day}.parquet")
    semdrift(tmp_path, "run --now 2026-03-08")
    semdrift(tmp_path, "baseline approve f --by ops")
    changed = export(9).replace({"reg_type": {"COMP": "CX"}})
    changed["amount"] = (changed["amount"] / 1.2).round(2)
    changed.loc[::10, "channel"] = None
    changed.to_parquet(tmp_path / "next.parquet")
    attempts = tmp_path / "attempts"
    attempts.mkdir()

    def failing_once(batches):
        task = TaskContext.get()
        (attempts / f"{task.partitionId()} {task.attemptNumber()} {os.getppid()}").touch()
        for number, batch in enumerate(batches):
            if (task.partitionId(), task.attemptNumber(), number) == (1, 0, 2):
                raise RuntimeError("a planted failure, in the middle of a partition")
            yield batch

    frame = spark.read.parquet(str(tmp_path / "next.parquet")).repartition(6)
    (tmp_path / "next.profile").write_bytes(profile(frame.mapInArrow(failing_once, frame.schema), key=["id"]))

    tried = [path.name.split() for path in attempts.iterdir()]
    assert (len(tried), len({executor for *_, executor in tried})) == (7, 2)
    in_parts, whole = (
        semdrift(tmp_path, f"check f next.{ending} --date 2026-03-09 --dry-run") for ending in ["profile", "parquet"]
    )
    assert [finding["kind"] for finding in whole["findings"]] == ["category_recoded", "scale_changed", "null_rate"]
    assert in_parts == whole


def test_a_frame_without_rows_keeps_its_columns(spark, tmp_path):
    (tmp_path / "empty.profile").write_bytes(profile(spark.range(9, numPartitions=2).where("id < 0")))
    empty = semdrift(tmp_path, "profile empty.profile")
    assert (empty["rows"], [column["name"] for column in empty["columns"]]) == (0, ["id"])


def test_a_copy_of_the_file_ships_its_binary_once_and_merges_many_parts(spark, tmp_path, monkeypatch):
    file = shutil.copy(Path(__file__).parents[2] / "config" / "spark" / "semdrift_spark.py", tmp_path)
    copy = importlib.util.module_from_spec(importlib.util.spec_from_file_location("semdrift_spark", file))
    monkeypatch.setitem(sys.modules, "semdrift_spark", copy)
    copy.__loader__.exec_module(copy)
    monkeypatch.setattr(copy, "_MERGED_AT_ONCE", 2)
    (tmp_path / "wrapper").write_text(f'#!/bin/sh\necho "$0" >>{tmp_path}/ran\nexec {shutil.which("semdrift")} "$@"\n')
    (tmp_path / "wrapper").chmod(0o755)
    for partitions in [20, 1]:
        whole = copy.profile(spark.range(1000, numPartitions=partitions), binary=str(tmp_path / "wrapper"))
        (tmp_path / "whole.profile").write_bytes(whole)
        assert semdrift(tmp_path, "profile whole.profile")["columns"][0]["distinct"] == 1000
    assert len(set((tmp_path / "ran").read_text().split())) > 1, "the executors ran a copy of their own"


def test_a_wrong_key_is_named(spark):
    with pytest.raises(Exception, match='the key "ids" is not a column'):
        profile(spark.range(9, numPartitions=1), key=["ids"])
