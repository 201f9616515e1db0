import pytest

from tests.server.fuzzing import schemathesis


def test_the_schema_states_this_servers_limits_and_metrics(server):
    schemas = server.get("/openapi.json").json()["components"]["schemas"]
    request = schemas["ScoreRequest"]["properties"]
    assert request["segments"]["maxItems"] == 200
    assert request["metrics"]["anyOf"][0]["items"]["enum"] == ["gauge", "chrf", "bleu"]
    assert {"gauge", "gauge_spans", "flags", "decision"} < set(schemas["Decided"]["properties"])


def test_schemathesis_finds_no_fault(server):
    pytest.importorskip("schemathesis")
    ran = schemathesis(server.url, 10)
    assert ran.returncode == 0, ran.stdout + ran.stderr
