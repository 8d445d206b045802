"""Clients of either era reach backends of either era, and get what the backend gave."""

import pytest


def test_each_backend_is_spoken_to_in_its_own_era(gateway):
    revisions = {name: status["revision"] for name, status in gateway.statuses().items()}
    assert revisions == {"everything": "2025-11-25", "mirror": "2026-07-28", "gitea": None}


@pytest.mark.parametrize("server", ["everything", "mirror"])
def test_a_client_keeps_its_era_whatever_the_backend_speaks(agent, server):
    assert agent.visit(server)["revision"] == agent.client.revision


def test_a_new_backend_gets_the_new_revision_from_any_client(agent):
    reflection = agent.call("mirror", "reflect", {"text": "naïve 日本語 🙂"})["structuredContent"]
    assert (reflection["text"], reflection["revision"]) == ("naïve 日本語 🙂", "2026-07-28")


def test_the_callers_token_stays_at_the_gateway(agent):
    reflection = agent.call("mirror", "reflect", {"text": ""})["structuredContent"]
    assert reflection["headers"]["mcp-name"] == "reflect"
    assert "authorization" not in reflection["headers"]
    assert agent.caller.token not in str(reflection)


def test_definitions_match_a_direct_connection(agent, everything_url):
    # This server's list depends on the client's capabilities, and the gateway declares all that it may carry.
    answers = {"elicitation/create": {"action": "cancel"}, "roots/list": {"roots": []}}
    direct = {tool["name"]: tool for tool in agent.client.visit(everything_url, answers=answers)["tools"]}
    del direct["get-env"]

    listed = agent.tools("everything")

    assert listed.keys() == direct.keys()
    for field in ("title", "description", "inputSchema", "outputSchema", "annotations"):
        for name, tool in direct.items():
            assert listed[name].get(field) == tool.get(field), f"{field} of {name}"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("echo", {"message": 'a "quoted"\nline, 日本語'}),
        ("get-annotated-message", {"messageType": "error", "includeImage": True}),
        ("get-structured-content", {"location": "Chicago"}),
    ],
)
def test_results_match_a_direct_connection(agent, everything_url, tool, arguments):
    direct = agent.client.visit(everything_url, call={"name": tool, "arguments": arguments})["result"]

    result = agent.call("everything", tool, arguments)

    assert not result.get("isError")
    assert result["content"] == direct["content"]
    assert result.get("structuredContent") == direct.get("structuredContent")
