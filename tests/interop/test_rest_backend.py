"""Gitea's REST API as tools. Gitea itself is asked what happened."""

import json

from harness.gitea import ADMIN, OWNER


def test_operations_become_tools(agent):
    tools = agent.tools("gitea")
    assert tools.keys() == {"getRepository", "listIssues", "createIssue"}
    assert set(tools["createIssue"]["inputSchema"]["required"]) == {"owner", "repo", "title"}


def test_a_write_carries_its_path_query_and_body(agent, gitea, repository):
    fields = {"title": 'Crème & "brûlée"?', "body": "one\ntwo 🙂", "assignees": [OWNER], "closed": True}

    result = agent.call("gitea", "createIssue", repository | {"sudo": OWNER} | fields)

    [issue] = gitea.read(repository, "/issues?state=all")
    assert result["structuredContent"]["id"] == issue["id"]
    assert (issue["title"], issue["body"], issue["state"]) == (fields["title"], fields["body"], "closed")
    assert [user["login"] for user in issue["assignees"]] == [OWNER]
    assert issue["user"]["login"] == OWNER, "the query parameter `sudo` chooses the author"


def test_the_static_credential_is_used_and_never_shown(agent, gitea, repository, receiver):
    result = agent.call("gitea", "createIssue", repository | {"title": "Whose is this?"})

    assert result["structuredContent"]["user"]["login"] == ADMIN
    [record] = agent.audit_trail()
    spans = receiver.trace(record["trace_id"])
    for place in (result, record, spans, agent.gateway.items("servers"), agent.gateway.process.log()):
        assert gitea.token not in str(place)


def test_a_reply_that_is_an_array_reaches_every_client(agent, repository):
    # The session era allows only an object as structured content, and its client enforces that.
    for title, closed in [("open", False), ("closed", True)]:
        agent.call("gitea", "createIssue", repository | {"title": title, "closed": closed})

    result = agent.call("gitea", "listIssues", repository | {"state": "closed", "limit": 5})

    assert [issue["title"] for issue in json.loads(result["content"][0]["text"])] == ["closed"]


def test_a_404_is_the_tools_own_error(agent, receiver):
    result = agent.call("gitea", "getRepository", {"owner": OWNER, "repo": "missing"})

    assert result["isError"] is True
    assert result["content"][0]["text"].startswith("HTTP 404")
    [record] = agent.audit_trail()
    assert record["outcome"] == "tool_error"
    spans = receiver.trace(record["trace_id"])
    assert [(span.kind, span.failed) for span in spans] == [("SERVER", True), ("CLIENT", True)]
