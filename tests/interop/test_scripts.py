"""Scripts from an official client, against a real API and a real MCP server, and their form in Chromium."""

import json

from harness.agent import text_of

CODE = """
const where = %s;
const made = await Promise.all(["a", "b"].map((title) => tools.gitea__createIssue({...where, title})));
const sum = await tools["everything__get-sum"]({a: made[0].number, b: made[1].number});
return {sum, name: (await tools.gitea__getRepository(where)).name};
"""


def test_a_script_joins_an_api_and_an_mcp_server(merged_agent, gitea, repository):
    code = CODE % json.dumps(repository)
    result = merged_agent.visit_at("/mcp/profiles/search", "run_script", {"code": code})["result"]

    value = json.loads(text_of(result).splitlines()[0])
    assert value["sum"].endswith("is 3.")
    assert value["name"] == repository["repo"]
    assert len(gitea.read(repository, "/issues")) == 2
    records = merged_agent.audit_trail()
    [script] = [record for record in records if record["tool"] == "run_script"]
    assert [record.get("parent") for record in records if record != script] == [script["id"]] * 4


def test_a_script_is_tried_and_published_in_the_console(company):
    console = company.browser("admins", "/console/new-server")
    act = console.browser.act
    act("check", "[name=kind][value=script]")
    console.fill(script_0_code="const n: number = args.n;\nreturn n.toFixd(1)", script_0_arguments='{"n": 2}')
    assert "failed at line 2: TypeError" in console.click("Try it").text

    console.fill(name="flows", script_0_name="half", script_0_code="return (args.n / ")
    assert "Code: in half, line 1: SyntaxError" in console.click("Publish without a preview").text
    assert act("getAttribute", "[aria-invalid=true]", "name").value == "script_0_code"

    console.fill(script_0_code="// Half of it.\nreturn args.n / 2")
    console.click("Preview its tools")
    console.inspect("server-scripts", "Another script", "half")
    console.click("Publish")
    [stored] = company.admin("GET", "servers/flows")["script"]["tools"]
    assert stored == {
        "name": "half",
        "input_schema": {"type": "object"},
        "code": "// Half of it.\nreturn args.n / 2",
    }

    console.click("Edit")
    assert "unchanged" in console.click("Save").text.lower()
