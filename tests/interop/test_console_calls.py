"""Trying a tool and approving a call, in Chromium."""

import json

import pytest

from harness.console import PHONE
from harness.mcp_servers import start_forecast

TOOL = "/console/catalog/weather/forecast"


@pytest.fixture(scope="module")
def forecast_url(tmp_path_factory):
    with start_forecast(tmp_path_factory.mktemp("forecast")) as url:
        yield url


@pytest.fixture
def weather(company, forecast_url):
    held = [
        {"require_approval": ["weather/*"], "by": role, "when": "args.city == 'Oslo'"}
        for role in ["leads", "legal"]
    ]
    roles = [
        {"name": "leads", "members": ["group:corp/leads"]},
        {"name": "legal", "members": ["group:corp/legal"]},
        {"name": "eng", "members": ["group:corp/eng"], "rules": [{"allow": ["weather/*"]}, *held]},
    ]
    company.apply({"servers": [{"name": "weather", "mcp": {"url": forecast_url}}], "roles": roles})


def field(name):
    return f"""[name='["{name}"]']"""


def marked(console):
    script = "[...document.querySelectorAll('[aria-invalid=true]')].map((control) => control.name)"
    return [json.loads(name)[0] for name in console.browser.act("evaluate", script).value]


def answer(console):
    return json.loads(console.browser.act("innerText", "#result pre").value)


@pytest.mark.usefixtures("weather")
@pytest.mark.parametrize("company", ["sqlite"], indirect=True)
def test_the_form_sends_what_was_typed(company):
    console = company.browser("eng", TOOL)
    act = console.browser.act
    console.inspect("try-it", "minimum 1 · maximum 7", "pattern ^[A-Z]{4}$", "one of rain, wind")
    act("byKeyboard", field("city"), "Paris", True)
    assert answer(console) == ["Paris", None, None, None]

    act("press", field("city"), "End")
    act("press", field("city"), "Shift+Enter")
    act("type", field("city"), "Nord")
    act("fill", field("measures"), '["rain","wind"')
    assert "ends before" in console.click("Call the tool").text
    assert marked(console) == ["measures"]
    act("fill", field("measures"), "rain\nsnow")
    act("fill", field("days"), "8")
    console.click("Call the tool")
    assert marked(console) == ["days", "measures"]
    console.inspect("try-it-mistakes", "maximum of 7")

    act("fill", field("measures"), "rain")
    act("fill", field("days"), "2")
    console.click("Write the arguments as JSON")
    act("waitForSelector", "[name=json]:not([aria-busy=true])")
    assert json.loads(act("inputValue", "[name=json]").value) == {
        "city": "Paris\nNord",
        "days": 2,
        "measures": ["rain"],
    }
    act("fill", "[name=json]", '{"city": "Rome"}')
    console.click("Call with this JSON")
    assert answer(console) == ["Rome", None, None, None]
    console.click("Call the tool")
    assert answer(console) == ["Paris\nNord", 2, None, ["rain"]]
    assert act("inputValue", "[name=json]").value == '{"city": "Rome"}'

    act("fill", field("city"), "")
    act("selectOption", "[aria-label='If empty: city']", '""')
    console.click("Call the tool")
    assert answer(console)[0] == ""


@pytest.mark.usefixtures("weather")
@pytest.mark.parametrize("company", ["postgres"], indirect=True)
def test_two_approvers_and_a_large_result_on_two_replicas(company):
    caller = company.browser(company.user("eng", "leads"), TOOL)
    caller.browser.act("fill", field("city"), "Oslo")
    caller.browser.act("fill", field("padding"), "300000")
    held = caller.click("Call the tool").url
    link = caller.browser.act("innerText", "#result .copyable pre").value
    assert "your own call" in caller.click("Approvals").text

    lead = company.browser(company.user("leads", name="First Lead"), link)
    assert "still waits for legal" in lead.click("Approve").text
    lead.browser.act("setViewportSize", PHONE)
    lead.go("/approvals")
    lead.inspect("inbox-approved", "you approved", "Waits for legal", "Toolgate console")
    counsel = company.browser("legal", link)
    counsel.inspect("approval-second", "First Lead", "Rule 3 of the role eng")
    assert "Take the approval back" in counsel.click("Approve").text

    caller.browser.act("goto", held)
    caller.click("Call the tool")
    for _replica in company.replicas:
        assert "is cut on this page" in caller.browser.act("reload").text
        whole = json.loads(caller.browser.act("download", "#result .note a").value)
        assert whole["content"][0]["text"] == "pad " * 75_000 + '["Oslo", null, null, null]'

    def calls():
        return caller.go("/me").text.count("weather/forecast")

    assert calls() == 2
    caller.inspect("my-calls", "Toolgate console", "held")
