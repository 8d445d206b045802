"""Prompts, resources, templates, completion and subscriptions work under their merged names."""

import pytest

DOCUMENT = "demo://resource/static/document/architecture.md"


def test_prompts_are_listed_and_filled_in(fleet_agent):
    arguments = {"city": "Porto"}
    names = ["demo__args-prompt", "demo-sse__args-prompt", "travel__plan"]
    gets = [("prompts/get", {"name": name, "arguments": arguments}) for name in names]

    listed, *prompts = fleet_agent.request("demo", ("prompts/list", {}), *gets)

    assert {prompt["name"] for prompt in listed["prompts"]} >= set(names)
    texts = [prompt["messages"][0]["content"]["text"] for prompt in prompts]
    assert texts == ["What's weather in Porto?", "What's weather in Porto?", "Plan a day in Porto."]


@pytest.mark.parametrize(
    ("server", "own_uri", "text"),
    [
        ("demo", DOCUMENT, "Architecture"),
        ("demo-sse", DOCUMENT, "Architecture"),
        ("travel", "travel://cities", "Oslo, Porto"),
    ],
)
def test_a_resource_is_listed_and_read(fleet_agent, server, own_uri, text):
    uri = f"toolgate://{server}/{own_uri}"

    listed, read = fleet_agent.request(server, ("resources/list", {}), ("resources/read", {"uri": uri}))

    assert uri in [resource["uri"] for resource in listed["resources"]]
    [content] = read["contents"]
    assert content["uri"] == uri
    assert text in content["text"]


@pytest.mark.parametrize(
    ("server", "prefix", "variable", "value", "text"),
    [
        ("demo", "demo://resource/dynamic/text/", "{resourceId}", "7", "Resource 7:"),
        ("travel", "travel://guides/", "{city}", "S%C3%A3o%20Paulo", "A guide to São Paulo"),
    ],
    ids=["demo", "travel"],
)
def test_a_template_is_listed_and_read(fleet_agent, server, prefix, variable, value, text):
    merged = f"toolgate://{server}/{prefix}"

    listed, read = fleet_agent.request(
        server, ("resources/templates/list", {}), ("resources/read", {"uri": merged + value})
    )

    assert merged + variable in [template["uriTemplate"] for template in listed["resourceTemplates"]]
    [content] = read["contents"]
    assert content["uri"] == merged + value
    assert content["text"].startswith(text)


def test_arguments_are_completed(fleet_agent):
    template = "toolgate://demo/demo://resource/dynamic/text/{resourceId}"
    cases = [
        ({"type": "ref/prompt", "name": "demo__completable-prompt"}, "department", "S"),
        ({"type": "ref/resource", "uri": template}, "resourceId", "7"),
        # This server has no completion at all.
        ({"type": "ref/prompt", "name": "travel__plan"}, "city", "P"),
    ]
    params = [{"ref": ref, "argument": {"name": name, "value": value}} for ref, name, value in cases]

    replies = fleet_agent.request("demo", *(("completion/complete", each) for each in params))

    assert [reply["completion"]["values"] for reply in replies] == [["Sales", "Support"], ["7"], []]


@pytest.mark.parametrize("server", ["demo", "demo-sse"])
def test_a_subscriber_hears_of_an_update(fleet_agent, server):
    uri = f"toolgate://{server}/{DOCUMENT}"

    report = fleet_agent.attempt(server, "toggle-subscriber-updates", {}, subscribe=uri)

    assert report["updated"] == uri
