"""The description of the API is valid, and true of its answers."""

import http.client
import json

from jsonschema import Draft202012Validator
from openapi_spec_validator import validate


def test_each_answer_fits_its_description(site):
    tokens = {role: site.token(role) for role in ["viewer", "reviewer", "loader"]}
    server = http.client.HTTPConnection(site.serve().removeprefix("http://"))

    def ask(method, path, role, body=None):
        server.request(method, path, body, {"Authorization": f"Bearer {tokens.get(role, tokens['viewer'])}"})
        answer = server.getresponse()
        assert answer.status == 200, answer.read()
        return json.load(answer)

    description = ask("GET", "/api/v1/openapi.json", "viewer")
    validate(description)
    requests = {
        "scorecard": ("?quarter=2025Q4&quarters=4", None),
        "reviewChange": ("", json.dumps({"review": "rejected", "waive_until": "2026-02-01"})),
        "addNotice": (
            "",
            json.dumps({"feed": "payments", "column": "amount", "received": "2025-06-01", "effective": "2025-08-10"}),
        ),
        "approveBaseline": ("", json.dumps({"from": "2025-12-01"})),
        "checkLoad": ("?date=2026-01-01", (site.folder / "exports/payments/2025-08-10.csv").read_bytes()),
    }
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            query, body = requests.get(operation["operationId"], ("", None))
            answer = ask(method.upper(), path.format(id=1, feed="payments") + query, operation["x-role"], body)
            schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
            Draft202012Validator(schema | {"components": description["components"]}).validate(answer)
