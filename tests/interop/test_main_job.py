"""An agent calls real backends; each call leaves one audit record and one trace."""


def test_calls_are_answered_audited_and_traced(agent, repository, receiver):
    calls = [
        ("everything", "get-sum", {"a": 2, "b": 40}),
        ("mirror", "reflect", {"text": "hello"}),
        ("gitea", "createIssue", repository | {"title": "From an agent"}),
    ]
    total, reflection, issue = (agent.call(*call) for call in calls)

    assert total["content"] == [{"type": "text", "text": "The sum of 2 and 40 is 42."}]
    assert reflection["structuredContent"]["text"] == "hello"
    assert issue["structuredContent"]["title"] == "From an agent"

    records = agent.audit_trail()
    assert [(record["server"], record["tool"], record["arguments"]) for record in records] == calls

    backend_spans = ["tools/call get-sum", "tools/call reflect", "POST /repos/{owner}/{repo}/issues"]
    for record, backend_span in zip(records, backend_spans, strict=True):
        assert (record["outcome"], record["groups"]) == ("ok", ["group:corp/eng"])
        assert record["duration_ms"] > 0

        served, forwarded = receiver.trace(record["trace_id"])
        assert served.name == f"tools/call {agent.exposed(record['server'], record['tool'])}"
        assert (served.kind, served.parent_id, served.failed) == ("SERVER", "", False)
        assert served.attributes["mcp.protocol.version"] == agent.client.revision
        assert served.resource["service.name"] == "toolgate"
        assert forwarded.name == backend_span
        assert (forwarded.kind, forwarded.parent_id, forwarded.failed) == ("CLIENT", served.id, False)
        assert forwarded.attributes["toolgate.server"] == record["server"]
