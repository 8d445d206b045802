"""Servers of either era put their questions to clients of either era, as far as the operator allows."""

import pytest

from harness.agent import text_of

ELICIT, SAMPLE, ROOTS = "elicitation/create", "sampling/createMessage", "roots/list"

# Every client offers all three in every test, so only the gateway decides what a server may ask.
ANSWERS = {
    ELICIT: {"action": "accept", "content": {"name": "Zoë"}},
    SAMPLE: {"role": "assistant", "model": "canned", "content": {"type": "text", "text": "Try Porto"}},
    ROOTS: {"roots": [{"uri": "file:///projects/atlas", "name": "Atlas"}]},
}
PROMPT = {"prompt": "Where to?"}


def questions(report, method):
    """Only of one method, since server-everything also asks for roots on a timer."""
    return [question["params"] for question in report["asked"] if question["method"] == method]


@pytest.mark.parametrize(
    ("server", "tool"),
    [
        ("demo", "trigger-elicitation-request"),
        ("demo-sse", "trigger-elicitation-request"),
        ("travel", "book"),
    ],
)
def test_the_user_fills_in_a_form(fleet_agent, server, tool):
    report = fleet_agent.attempt(server, tool, {}, answers=ANSWERS)

    [form] = questions(report, ELICIT)
    assert form["requestedSchema"]["required"] == ["name"]
    assert "Zoë" in text_of(report["result"])


@pytest.mark.parametrize(("server", "tool"), [("demo", "trigger-elicitation-request"), ("travel", "book")])
def test_the_user_declines_a_form(fleet_agent, server, tool):
    report = fleet_agent.attempt(server, tool, {}, answers=ANSWERS | {ELICIT: {"action": "decline"}})

    assert '"decline"' in text_of(report["result"])


@pytest.mark.parametrize(
    ("server", "tool"),
    [("demo", "trigger-sampling-request"), ("demo-sse", "trigger-sampling-request"), ("travel", "suggest")],
)
def test_a_server_with_sampling_uses_the_agents_model(fleet_agent, server, tool):
    report = fleet_agent.attempt(server, tool, PROMPT, answers=ANSWERS)

    [request] = questions(report, SAMPLE)
    assert request["messages"][0]["content"]["text"].endswith("Where to?")
    assert "Try Porto" in text_of(report["result"])


def test_a_server_without_sampling_is_not_told_of_the_model(fleet_agent):
    """server-everything has this tool only for a client that declares sampling."""
    report = fleet_agent.attempt("demo-plain", "trigger-sampling-request", PROMPT, answers=ANSWERS)

    assert report["error"]["code"] == -32602
    assert questions(report, SAMPLE) == []


def test_a_server_without_sampling_is_refused_if_it_asks_anyway(fleet_agent):
    report = fleet_agent.attempt("travel-plain", "suggest", PROMPT, answers=ANSWERS)

    assert report["result"]["isError"]
    assert report["result"]["_meta"]["toolgate/error"]["kind"] == "backend_error"
    assert SAMPLE in report["result"]["content"][0]["text"]
    assert report["asked"] == []


@pytest.mark.parametrize(
    ("server", "tool"), [("demo", "get-roots-list"), ("demo-sse", "get-roots-list"), ("travel", "folders")]
)
def test_a_remote_server_gets_the_roots(fleet_agent, server, tool):
    report = fleet_agent.attempt(server, tool, {}, answers=ANSWERS)

    assert "file:///projects/atlas" in text_of(report["result"])


def test_roots_do_not_widen_what_a_process_serves(fleet, fleet_agent, tmp_path):
    outside = tmp_path / "private.txt"
    outside.write_text("not for agents")
    answers = ANSWERS | {ROOTS: {"roots": [{"uri": tmp_path.as_uri()}]}}

    read = fleet_agent.attempt("files", "read_text_file", {"path": str(outside)}, answers=answers)
    listed = fleet_agent.attempt("files", "list_allowed_directories", {}, answers=answers)

    assert read["result"]["isError"]
    assert "outside allowed directories" in read["result"]["content"][0]["text"]
    assert text_of(listed["result"]).splitlines()[1:] == [str(fleet.served_folder)]
    assert read["asked"] == listed["asked"] == []

    # It asks as it starts, maybe before any call is open, so only its log shows that it was never invited to.
    fleet.gateway.process.wait_for_log("Client does not support MCP Roots")
    assert "initial roots" not in fleet.gateway.process.log()
