"""The well-known servers work behind one gateway, from every client."""

import pytest

from harness.agent import text_of
from harness.fleet import FIRST_COMMIT


def test_each_servers_era_is_detected(fleet):
    revisions = {name: status["revision"] for name, status in fleet.gateway.statuses().items()}
    assert revisions == {
        **dict.fromkeys(["demo", "demo-sse", "demo-plain", "files"], "2025-11-25"),
        **dict.fromkeys(["travel", "travel-plain", "git"], "2026-07-28"),
    }


def test_each_server_answers_a_call_that_is_audited(fleet, fleet_agent, request):
    note = fleet.served_folder / f"{request.node.callspec.id}.txt"
    calls = [
        ("demo", "get-sum", {"a": 2, "b": 40}),
        ("demo-sse", "echo", {"message": "naïve 日本語"}),
        ("travel", "fare", {"nights": 3, "rate": 70}),
        ("files", "write_file", {"path": str(note), "content": "From an agent"}),
        ("git", "git_log", {"repo_path": str(fleet.repository)}),
    ]
    total, echo, fare, _, log = (text_of(fleet_agent.call(*call)) for call in calls)

    assert (total, echo, fare) == ("The sum of 2 and 40 is 42.", "Echo: naïve 日本語", "210")
    assert note.read_text() == "From an agent"
    assert FIRST_COMMIT in log

    records = fleet_agent.audit_trail()[-len(calls) :]
    assert [(record["server"], record["tool"], record["arguments"]) for record in records] == calls
    assert {record["outcome"] for record in records} == {"ok"}


@pytest.mark.parametrize(
    ("server", "tool", "arguments"),
    [
        ("demo", "trigger-long-running-operation", {"duration": 0.15, "steps": 3}),
        ("demo-sse", "trigger-long-running-operation", {"duration": 0.15, "steps": 3}),
        ("travel", "search", {"steps": 3}),
    ],
)
def test_progress_arrives_in_order(fleet_agent, server, tool, arguments):
    report = fleet_agent.attempt(server, tool, arguments, progress=True)

    assert text_of(report["result"])
    assert report["progress"] == [[1, 3], [2, 3], [3, 3]]
