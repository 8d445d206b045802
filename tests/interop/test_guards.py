"""Guards with the real Presidio, between the official clients and real servers, and in Chromium."""

import json
import sys

import pytest

from harness import PEER_SOURCES, installed
from harness.agent import Agent
from harness.gateway import new_database, start_gateway
from harness.manual import follow
from harness.process import spawn
from harness.provider import ISSUER_NAME

CARD = "4111 1111 1111 1111"


@pytest.fixture(scope="module")
def analyzer(tmp_path_factory):
    [model] = installed("language").glob("**/en_core_web_sm-*/config.cfg")
    command = [sys.executable, PEER_SOURCES / "analyzer.py", model.parent]
    with spawn(command, tmp_path_factory.mktemp("analyzer")) as process:
        yield process.wait_for_log(r"running on (\S+) ")[1]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, certificates, provider, everything_url, analyzer):
    names = {"url": analyzer, "entities": ["PERSON", "US_SSN"], "timeout": "1m"}
    guards = [
        {"name": "names", "tools": ["everything/echo"], "inspect": ["arguments"], "presidio": names},
        {"name": "usual", "inspect": ["results"], "detect": ["credit_card", "secret", "hidden_text"]},
        {"name": "numbers", "tools": ["everything/get-structured-content"], "patterns": [r"^\d+$"]},
        {"name": "broken", "tools": ["everything/get-sum"], "presidio": names | {"language": "xx"}},
    ]
    config = {
        "database_url": new_database(),
        "issuers": [{"name": ISSUER_NAME, "url": provider.url}],
        "servers": [{"name": "everything", "mcp": {"url": everything_url}}],
        "roles": [{"name": "all", "members": [f"group:{ISSUER_NAME}/eng"], "rules": [{"allow": ["*/*"]}]}],
        "guards": [guard | {"action": "mask"} for guard in guards],
    }
    with start_gateway(tmp_path_factory.mktemp("guarded"), certificates, config, {}) as started:
        yield started


@pytest.fixture
def caller(guarded, provider, client):
    return Agent(guarded, client, provider.new_caller(f"{guarded.url}/mcp", groups=["eng"]), merged=True)


def test_presidio_finds_what_no_pattern_could(caller):
    message = f"😀 Café note: ask Margaret Thompson, whose SSN is 536-90-4399, about the card {CARD}."
    echoed = caller.call("everything", "echo", {"message": message})["content"][0]["text"]

    assert echoed.endswith("ask [PERSON_1], whose SSN is [US_SSN_1], about the card [CREDIT_CARD_1].")
    [record] = caller.audit_trail()
    assert [(found["guard"], found["kind"], found["place"]) for found in record["findings"]] == [
        ("names", "person", "arguments/message"),
        ("names", "us_ssn", "arguments/message"),
        ("usual", "credit_card", "result/content/*/text"),
    ]
    assert "Thompson" not in json.dumps(record)


def test_an_analyzer_that_fails_blocks_the_call(caller):
    result = caller.call("everything", "get-sum", {"a": 1, "b": 2})
    assert result["isError"]
    assert "the guard `broken` got no usable answer from its checker" in result["content"][0]["text"]
    assert "HTTP 500" in caller.audit_trail()[0]["reason"]


def test_clients_read_a_guarded_image_and_a_structure_that_no_longer_fits(caller):
    image = caller.call("everything", "get-tiny-image", {})
    assert "image" in [block["type"] for block in image["content"]]
    weather = caller.call("everything", "get-structured-content", {"location": "Chicago"})
    value, remark = (block["text"] for block in weather["content"])
    assert '"temperature":"[PATTERN_1]"' in value
    assert remark.startswith("The tool ran and succeeded.")


def test_a_guard_is_made_tried_and_enforced_in_the_console(company, everything_url):
    rules = [{"allow": ["*/*"]}, {"deny": ["everything/get-sum"], "mode": "shadow"}]
    role = {"name": "agents", "members": [f"group:{ISSUER_NAME}/admins"], "rules": rules}
    server = {"name": "everything", "mcp": {"url": everything_url}, "labels": ["untrusted"]}
    company.apply({"servers": [server], "roles": [role]})
    console = company.browser("admins", "/console/guards")
    console.inspect("guards-empty", "No guards yet")
    console.click("New guard")
    console.fill(name="cards")
    console.browser.act("check", "[name=detect][value=credit_card]")
    console.click("Preview the effect")
    console.inspect("guard-preview", "will record, in shadow mode, what it finds")
    console.click("Save the guard")
    console.inspect("guards", "is added", "in shadow mode")
    company.apply({"guards": [company.admin("GET", "export")["guards"][0]]})

    def echo():
        console.go("/catalog/everything/echo")
        console.browser.act("fill", "main form :is(input[type=text], input:not([type]), textarea)", CARD)
        return console.browser.act("click", "main form button.primary")

    echo()
    console.wait_for(f"Echo: {CARD}")
    console.go("/me")
    console.inspect("me-history", "untrusted", "everything/echo")
    assert "Your history is cleared" in console.click("Clear my history").text

    console.go("/roles/agents")
    console.inspect("role-shadow")
    assert "The role is unchanged" in console.click("Preview the effect").text

    def is_counted():
        return company.admin("GET", "shadow")["items"][1]["calls"] == 1

    company.gateway.process.wait_for("the call's record", is_counted)
    console.go("/shadow")
    console.inspect("shadow", "agents#2", "guard:cards", "1 call")
    console.browser.act("click", "tr:has-text('guard:cards') button")
    console.wait_for("is enforced")
    company.apply({"guards": [company.admin("GET", "export")["guards"][0]]})
    echo()
    console.wait_for("Echo: [CREDIT_CARD_1]")


def test_the_guide_to_a_security_review_works_as_written(tmp_path):
    with follow("docs/guides/security-review.md", tmp_path, ports=[8080, 8081]) as reader:
        assert "guard:cards mask" in reader.run("toolgate audit query --shadow '*' --json")
