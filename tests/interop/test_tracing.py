"""Trace context across the gateway, and each OTLP encoding."""

import secrets

import pytest

from harness.agent import Agent
from harness.clients import start_client
from harness.gateway import start_gateway


def test_a_clients_trace_continues_to_the_backend(agent, receiver):
    trace_id, span_id = secrets.token_hex(16), secrets.token_hex(8)

    result = agent.call(
        "mirror", "reflect", {"text": ""}, meta={"traceparent": f"00-{trace_id}-{span_id}-01"}
    )

    assert [record["trace_id"] for record in agent.audit_trail()] == [trace_id]
    served, forwarded = receiver.trace(trace_id)
    assert (served.parent_id, forwarded.parent_id) == (span_id, served.id)
    for carrier in ("meta", "headers"):
        assert result["structuredContent"][carrier]["traceparent"] == f"00-{trace_id}-{forwarded.id}-01"


@pytest.mark.parametrize("protocol", ["grpc", "http/json"])
def test_a_replica_exports_in_another_protocol(
    protocol, gateway, config, certificates, provider, receiver, tmp_path_factory
):
    exporter = receiver.exporter_settings(protocol)
    with (
        start_gateway(tmp_path_factory.mktemp("replica"), certificates, config, exporter) as replica,
        start_client("typescript2", tmp_path_factory.mktemp("client"), certificates) as client,
    ):
        caller = provider.new_caller(f"{replica.url}/mcp", groups=["eng"])
        Agent(replica, client, caller, merged=True).call("everything", "echo", {"message": protocol})

        # The first gateway can know of this call only through PostgreSQL.
        [record] = gateway.calls_by(caller.principal)
        assert [(span.kind, span.name) for span in receiver.trace(record["trace_id"])] == [
            ("SERVER", "tools/call everything__echo"),
            ("CLIENT", "tools/call echo"),
        ]
