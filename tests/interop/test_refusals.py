"""What the gateway refuses, as each client sees it and as the audit trail tells it."""

import json
from dataclasses import replace

import pytest

from harness.clients import ClientError


def test_a_denied_tool_is_invisible_and_unknown(agent, receiver):
    tools = agent.tools("everything")
    denied = agent.attempt("everything", "get-env", {})["error"]
    missing = agent.attempt("everything", "no-such-tool", {})["error"]

    assert "echo" in tools
    assert "get-env" not in tools
    assert denied["code"] == -32602
    assert json.dumps(denied) == json.dumps(missing).replace("no-such-tool", "get-env")

    record, record_of_missing = agent.audit_trail()
    assert (record["server"], record["tool"], record["outcome"]) == ("everything", "get-env", "denied")
    assert record["rule"].endswith("deny everything/get-env")
    assert record["reason"] != record_of_missing["reason"]
    assert [(span.kind, span.failed) for span in receiver.trace(record["trace_id"])] == [("SERVER", True)]


def test_a_denied_write_changes_nothing(agent, gitea, repository):
    assert agent.attempt("gitea", "deleteRepository", repository)["error"]["code"] == -32602

    assert gitea.read(repository)["name"] == repository["repo"]
    [record] = agent.audit_trail()
    assert (record["tool"], record["outcome"]) == ("deleteRepository", "denied")


def test_a_caller_with_no_role_has_no_tools(agent, provider):
    outsider = replace(agent, caller=provider.new_caller(f"{agent.gateway.url}/mcp", groups=["sales"]))

    report = outsider.attempt("everything", "echo", {"message": "hello"})

    assert report["tools"] == []
    assert report["error"]["code"] == -32602
    assert [record["outcome"] for record in outsider.audit_trail()] == ["denied"]


def test_a_token_for_another_audience_does_not_connect(agent, provider, certificates):
    stranger = replace(agent, caller=provider.new_caller("urn:example:another-service", groups=["eng"]))

    with pytest.raises(ClientError):
        stranger.visit("everything")

    # Not every client passes the reason on, so it is read from the wire.
    with certificates.http_client(
        agent.gateway.url, {"Authorization": f"Bearer {stranger.caller.token}"}
    ) as http:
        reply = http.post(agent.url("everything"), json={"jsonrpc": "2.0", "id": 1, "method": "ping"})
    assert reply.status_code == 401
    assert "audience" in reply.text


@pytest.mark.parametrize(
    ("server", "tool", "arguments", "hints"),
    [
        ("everything", "echo", {"message": 7}, ["message", "string"]),
        # This tool has an output schema, which a client must not hold the refusal to.
        ("mirror", "reflect", {}, ["text", "required"]),
        ("gitea", "listIssues", {"owner": "a", "repo": "b", "state": "ajar"}, ["state", "closed"]),
    ],
    ids=["type", "required", "enum"],
)
def test_invalid_arguments_are_explained_and_not_forwarded(agent, receiver, server, tool, arguments, hints):
    result = agent.call(server, tool, arguments)

    assert result["isError"] is True
    assert result["_meta"]["toolgate/error"]["kind"] == "invalid_arguments"
    for hint in hints:
        assert hint in result["content"][0]["text"]
    [record] = agent.audit_trail()
    assert (record["tool"], record["arguments"], record["outcome"]) == (tool, arguments, "invalid")
    assert [span.kind for span in receiver.trace(record["trace_id"])] == ["SERVER"]
