"""Every client finds, reads about and calls a tool that its list does not show."""

import json

import pytest

from harness.agent import text_of
from harness.clients import META_TOOLS, names_in

SEARCH = "/mcp/profiles/search"
REVEAL = "/mcp/profiles/reveal"
QUERY = {"query": "the sum of two numbers"}
SUM = "everything__get-sum"


def use(agent, meta_tool, **arguments):
    return agent.visit_at(SEARCH, meta_tool, arguments)["result"]


def test_a_tool_is_found_described_and_called(merged_agent):
    report = merged_agent.visit_at(SEARCH, "search_tools", QUERY)
    assert names_in(report) == META_TOOLS
    name, _, _ = text_of(report["result"]).partition("(")

    [definition] = json.loads(text_of(use(merged_agent, "describe_tools", names=[name])))
    assert (definition["name"], definition["inputSchema"]["required"]) == (SUM, ["a", "b"])

    total = use(merged_agent, "call_tool", name=name, arguments={"a": 2, "b": 40})
    assert text_of(total) == "The sum of 2 and 40 is 42."
    [record] = merged_agent.audit_trail()
    assert (record["server"], record["tool"], record["outcome"]) == ("everything", "get-sum", "ok")
    assert record["arguments"] == {"a": 2, "b": 40}


def test_call_read_tool_reads_and_does_not_write(merged_agent, gitea, repository):
    read = use(merged_agent, "call_read_tool", name="gitea__getRepository", arguments=repository)
    issue = repository | {"title": "From an agent"}
    write = use(merged_agent, "call_read_tool", name="gitea__createIssue", arguments=issue)

    assert read["structuredContent"]["name"] == repository["repo"]
    assert write["isError"] is True
    assert "call_tool" in write["content"][0]["text"]
    assert gitea.read(repository, "/issues") == []


def test_a_wrong_name_gets_the_nearest(merged_agent):
    result = use(merged_agent, "call_tool", name="get_sum", arguments={"a": 2, "b": 40})

    assert (result["isError"], result["_meta"]["toolgate/error"]["kind"]) == (True, "unknown_tool")
    assert SUM in result["content"][0]["text"]


@pytest.mark.parametrize("client", ["typescript1"], indirect=True)
def test_a_session_hears_of_a_found_tool_and_lists_it(merged_agent):
    report = merged_agent.visit_at(REVEAL, "search_tools", QUERY, relist=True)

    assert names_in(report) == META_TOOLS
    assert SUM in report["relisted"]
    assert set(report["relisted"]) > set(META_TOOLS)


def test_a_found_tool_is_not_listed_on_the_next_connection(merged_agent):
    assert SUM in text_of(merged_agent.visit_at(REVEAL, "search_tools", QUERY)["result"])

    report = merged_agent.visit_at(REVEAL, SUM, {"a": 2, "b": 40})

    assert names_in(report) == META_TOOLS
    assert text_of(report["result"]) == "The sum of 2 and 40 is 42."
