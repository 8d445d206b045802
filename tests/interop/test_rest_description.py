"""All of Gitea, from the description that it serves. Gitea itself is asked what happened."""

import base64
import json
import secrets
import subprocess

import pytest

from harness import installed, setting
from harness.agent import Agent, text_of
from harness.clients import META_TOOLS, names_in
from harness.gateway import start_gateway
from harness.gitea import ADMIN
from harness.provider import ISSUER_NAME


@pytest.fixture(scope="module")
def description(gitea):
    return gitea.http.get(gitea.description_url).raise_for_status()


@pytest.fixture(scope="module")
def operation_ids(description):
    paths = description.json()["paths"].values()
    ids = sorted(operation["operationId"] for path in paths for operation in path.values())
    assert len(ids) > 400
    return ids


@pytest.fixture(scope="session")
def forge_gateway(tmp_path_factory, certificates, provider, gitea):
    """A gateway of its own, or its hundreds of tools would put the other tests' /mcp in search mode."""
    # With no `base_url`, the address too must come from the description.
    server = {"rest": {"openapi": gitea.description_url}, "credential": {"bearer": gitea.token}}
    config = {
        "issuers": [{"name": ISSUER_NAME, "url": provider.url}],
        "servers": [{"name": "forge"} | server],
        "roles": [
            {"name": "all", "members": [f"group:{ISSUER_NAME}/eng"], "rules": [{"allow": ["forge/*"]}]}
        ],
    }
    with start_gateway(tmp_path_factory.mktemp("forge"), certificates, config, {}) as started:
        yield started


@pytest.fixture
def forge_agent(forge_gateway, provider, client):
    caller = provider.new_caller(f"{forge_gateway.url}/mcp", groups=["eng"])
    return Agent(forge_gateway, client, caller, merged=True)


def check_tools(inspection):
    command = ["node", installed("js/check-tools.js")]
    return subprocess.run(command, input=inspection, capture_output=True, text=True, timeout=120)


def test_the_full_profile_lists_every_operation(forge_agent, operation_ids):
    report = forge_agent.client.visit(
        f"{forge_agent.gateway.url}/mcp/profiles/full", forge_agent.caller.token
    )

    listed = sorted(name for name in names_in(report) if name not in META_TOOLS)
    assert listed == [f"forge__{name}" for name in operation_ids]


def test_so_many_tools_are_searched_and_not_listed(forge_agent):
    report = forge_agent.visit_at("/mcp", "search_tools", {"query": "create an issue"})

    assert names_in(report) == META_TOOLS
    assert "forge__issueCreateIssue(" in text_of(report["result"])


def test_a_repository_is_made_filled_and_found(forge_agent, gitea):
    def call(tool, arguments):
        result = forge_agent.call("forge", tool, arguments)
        assert not result.get("isError"), result
        return result

    name = f"made-{secrets.token_hex(4)}"
    repository = {"owner": ADMIN, "repo": name}
    call("createCurrentUserRepo", {"name": name, "private": True})
    assert gitea.read(repository)["private"] is True

    fields = {"title": "Crème brûlée", "body": "one\ntwo 🙂"}
    number = call("issueCreateIssue", repository | fields)["structuredContent"]["number"]
    assert gitea.read(repository, f"/issues/{number}").items() >= fields.items()

    # Every byte value, and what looks like the end of a part.
    filename, content = "résumé 1.zip", bytes(range(256)) + b"\r\n--\r\n"
    file = {"attachment": base64.b64encode(content).decode(), "attachment_filename": filename}
    call("issueCreateIssueAttachment", repository | {"index": number} | file)
    [attachment] = gitea.read(repository, f"/issues/{number}/assets")
    assert attachment["name"] == filename
    assert gitea.http.get(attachment["browser_download_url"]).raise_for_status().content == content

    # A search that lost its query would find this one too.
    gitea.new_repository()
    found = call("repoSearch", {"q": name})
    assert [match["full_name"] for match in found["structuredContent"]["data"]] == [f"{ADMIN}/{name}"]
    assert "x-total-count: 1" in text_of(found).lower().splitlines()


def test_a_404_is_readable(forge_agent, gitea):
    result = forge_agent.call("forge", "repoGet", {"owner": ADMIN, "repo": "missing"})

    assert result["isError"] is True
    text = result["content"][0]["text"]
    assert text.startswith("HTTP 404")
    assert gitea.http.get(f"/repos/{ADMIN}/missing").json()["message"] in text


def test_the_sdk_accepts_the_list_and_compiles_every_schema(description, operation_ids, tmp_path):
    file = tmp_path / "gitea.json"
    file.write_bytes(description.content)
    inspect = [setting("TOOLGATE_BIN"), "servers", "inspect", "--json", file]

    done = check_tools(subprocess.check_output(inspect, text=True))

    assert (done.returncode, done.stdout) == (0, f"gitea.json: {len(operation_ids)} tools, accepted\n")


@pytest.mark.parametrize(
    ("schema", "blamed"),
    [({"type": "array"}, "the list"), ({"type": "object", "properties": {"x": {"$ref": "#/gone"}}}, "bad")],
    ids=["root", "reference"],
)
def test_the_sdk_check_can_fail(schema, blamed):
    tools = [{"definition": {"name": "bad", "inputSchema": schema}}]

    done = check_tools(json.dumps({"items": [{"file": "api.json", "tools": tools}]}))

    assert done.returncode == 1
    assert done.stdout.startswith(f"api.json: 1 tools, refused: {blamed}: ")
