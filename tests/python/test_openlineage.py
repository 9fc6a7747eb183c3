"""The events, held to the classes that the OpenLineage project generates from its schema."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import semdrift
from exports import approved, deliver, recoded
from openlineage.client.event_v2 import InputDataset, Job, Run, RunEvent, RunState
from openlineage.client.facet_v2 import data_quality_assertions_dataset as assertions
from openlineage.client.facet_v2 import data_quality_metrics_input_dataset as metrics
from openlineage.client.serde import Serde


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        assert (self.path, self.headers["Authorization"]) == ("/api/v1/lineage", "Bearer k3y")
        self.server.events += [json.loads(body)] * (self.server.status == 201)
        self.send_response(self.server.status)
        self.end_headers()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("LINEAGE_KEY", "k3y\r")
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.events, server.status = [], 201
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def rebuilt(event):
    """The classes refuse a field that is unknown, missing or malformed, and write their own schema's address."""

    def facet(kind, fields, **nested):
        plain = {name: value for name, value in fields.items() if not name.startswith("_")}
        return kind(**plain | nested, producer=fields["_producer"])

    (dataset,), facets = event["inputs"], {}
    for name, fields in dataset["inputFacets"].items():
        if name == "dataQualityAssertions":
            each = [assertions.Assertion(**{"params": None} | it) for it in fields["assertions"]]
            facets[name] = facet(assertions.DataQualityAssertionsDatasetFacet, fields, assertions=each)
        else:
            each = {
                column: metrics.ColumnMetrics(**it, quantiles=None) for column, it in fields["columnMetrics"].items()
            }
            facets[name] = facet(metrics.DataQualityMetricsInputDatasetFacet, fields, columnMetrics=each)
    parts = {
        "eventType": RunState(event["eventType"]),
        "run": Run(**event["run"], facets=None),
        "job": Job(**event["job"], facets=None),
        "inputs": [InputDataset(**dataset | {"inputFacets": facets}, facets=None)],
    }
    return Serde.to_dict(RunEvent(**{name: value for name, value in event.items() if name != "schemaURL"} | parts))


def test_results_reach_the_server_once_it_is_up_and_fit_the_schema(server, tmp_path):
    lineage = f"""due = "0 6 * * *"
[openlineage]
url = "http://127.0.0.1:{server.server_port}"
api_key_env = "LINEAGE_KEY"
datasets.registrations = {{ namespace = "s3://exports", name = "in" }}
"""
    config = approved(tmp_path, lineage)
    file = deliver(tmp_path, "2026-03-09", recoded(9))
    semdrift.check("registrations", file, config=config, dry_run=True)
    assert server.events == [], "neither the past nor a dry run is told"
    server.status = 503
    assert semdrift.check("registrations", file, config=config, now="2026-03-09T07:00").verdict == "stop"
    server.status = 201
    subprocess.run(["semdrift", "run", "--now", "2026-03-10T12:00"], cwd=tmp_path)

    assert [event["eventType"] for event in server.events] == ["START", "COMPLETE"] * 2
    ids = [event["run"]["runId"] for event in server.events]
    assert ids[0] == ids[1] != ids[2] == ids[3]
    for event in server.events:
        assert rebuilt(event) == Serde.remove_nulls_and_enums(event)
    stopped, late = (event["inputs"][0]["inputFacets"] for event in server.events[1::2])
    assert [
        (it["assertion"], it.get("column"), it["success"], it["severity"])
        for it in stopped["dataQualityAssertions"]["assertions"]
    ] == [
        ("matches_baseline", None, False, "error"),
        ("category_recoded", "reg_type", False, "error"),
    ]
    assert stopped["dataQualityMetrics"]["rowCount"] == 600
    assert stopped["dataQualityMetrics"]["columnMetrics"]["reg_type"] == {"nullCount": 0, "distinctCount": 3}
    assert (late["dataQualityAssertions"]["assertions"][1]["assertion"], len(late)) == ("late", 1)
    assert server.events[1]["inputs"][0]["namespace"] == "s3://exports" and "CX" not in json.dumps(server.events)
