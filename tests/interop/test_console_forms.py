"""What every form and table of the console does: drafts, history, ended sessions, and a phone's screen."""

import pytest

from harness.console import PHONE

SECRET = "hunter2-correct-horse"
TEXT = """[name='["text"]']"""

on_sqlite = pytest.mark.parametrize("company", ["sqlite"], indirect=True)


@pytest.fixture
def mirror(company, mirror_url):
    members = ["group:corp/admins"]
    rules = [{"allow": ["mirror/*"]}]
    company.apply(
        {
            "servers": [{"name": "mirror", "mcp": {"url": mirror_url}}],
            "roles": [{"name": "mirror-users", "members": members, "rules": rules}],
        }
    )


def value(console, selector):
    return console.browser.act("inputValue", selector).value


def patterns(console):
    script = "[...document.querySelectorAll('[name=patterns]')].map((box) => box.value)"
    return console.browser.act("evaluate", script).value


def storage(console):
    script = "JSON.stringify([{...sessionStorage}, {...localStorage}, history.state, location.href])"
    return console.browser.act("evaluate", script).value


def end_sessions(company, person):
    company.admin("DELETE", f"grants?principal={person.principal}")


@pytest.mark.usefixtures("mirror")
def test_history_and_an_ended_session_lose_nothing_and_repeat_nothing(company):
    admin = company.user("admins")
    console = company.browser(admin, "/console/catalog/mirror/reflect")
    act = console.browser.act
    for word in ["first-word", "second-word"]:
        act("fill", TEXT, word)
        console.click("Call the tool")
    assert "as it was" not in console.wait_for("second-word").text
    for step, word in [("reload", "second-word"), ("goBack", "first-word"), ("goForward", "second-word")]:
        assert "as it was" in act(step).text
        assert word in act("innerText", "#result").value
        assert value(console, TEXT) == "second-word"
    act("goBack")
    assert "Result" not in act("goBack").text
    assert value(console, TEXT) == "first-word"
    assert len(company.gateway.calls_by(admin.principal)) == 2

    console.go("/new-role")
    console.fill(name="drafted", members="group:corp/eng", patterns="mirror/*")
    console.click("Add a rule")
    act("fill", ".rules li:last-child [name=patterns]", "mirror/reflect")
    console.click("Locks")
    console.go("/new-role")
    assert patterns(console) == ["mirror/*", "mirror/reflect"]
    console.click("Preview the effect")

    end_sessions(company, admin)
    assert "nothing was done" in console.click("Save the role").text
    assert "press the button again" in console.click("Sign in at corp").text
    assert "drafted" not in [role["name"] for role in company.gateway.items("roles")]
    assert "is added" in console.click("Save the role").text
    console.go("/new-role")
    assert value(console, "[name=name]") == ""

    other_tab = company.tab_beside(console)
    other_tab.go("/sign-in")
    other_tab.click("Sign in at corp")
    console.fill(name="from-an-old-tab")
    assert "press the button again" in console.click("Preview the effect").text
    assert value(console, "[name=name]") == "from-an-old-tab"
    assert "You are signed out" in other_tab.click("Sign out").text
    assert "You are signed out" in console.click("Sign out").text
    assert company.gateway.items("grants", principal=admin.principal) == []
    assert "from-an-old-tab" not in storage(console)


@on_sqlite
def test_secrets_and_drafts_stay_with_their_owner(company, mirror_url):
    admin = company.user("admins")
    console = company.browser(admin, "/console/new-server")
    act = console.browser.act
    act("selectOption", "[name=credential]", "bearer")
    console.fill(name="private-draft", mcp=mirror_url, secret=SECRET)
    console.click("Preview its tools")
    console.click("Keys")
    console.fill(service="bot", expires_in="soon")
    console.click("Make a key")
    assert act("getAttribute", ":focus[aria-invalid=true]", "name").value == "expires_in"
    console.inspect("keys-mistake", "Expires in: soon")
    console.fill(expires_in="1d")
    console.click("Make a key")
    key = act("innerText", "[data-once] pre").value
    assert key not in act("reload").text
    assert len(company.gateway.items("keys")) == 1
    console.click("Locks")
    console.fill(target=key, reason="private-reason")
    kept = storage(console)
    assert ("private-reason" in kept, key in kept, SECRET in kept) == (True, False, False)
    act("goto", f"{company.url}/console/new-server", {"waitUntil": "commit"})
    assert "that you typed is kept" in console.wait_for("Choose its tools").text

    end_sessions(company, admin)
    console.go("/locks")
    console.fill(key="tg_wrong")
    console.click("Sign in with the key")
    assert "not an API key" in act("reload").text
    assert act("getAttribute", "[name=key]", "aria-invalid").value == "true"
    company.apply({"roles": [{"name": "bots", "members": ["service:bot"], "grants": ["admin"]}]})
    console.fill(key=key)
    assert console.click("Sign in with the key").url.endswith("/console/locks")
    assert value(console, "[name=reason]") == ""
    assert "private-" not in storage(console)
    for _ in range(4):
        assert "private-" not in act("goBack").text
        typed = "[...document.querySelectorAll('input')].map((field) => field.value).join()"
        assert "private-" not in act("evaluate", typed).value


@on_sqlite
@pytest.mark.usefixtures("mirror")
def test_a_cancelled_sign_in_leads_on_and_every_table_fits_a_phone(company):
    company.admin("POST", "keys", {"service": "warehouse-synchronizer", "description": "Nightly"})
    company.admin("POST", "locks", {"kind": "principal", "target": "service:warehouse-synchronizer"})
    console = company.browser()
    console.browser.act("setViewportSize", PHONE)
    console.go("/catalog/mirror/reflect/")
    console.click("Sign in at corp")
    console.click("[ Cancel ]")
    console.click("Sign in again")
    console.browser.log_in(company.user("admins", "auditors"), console.click("Sign in at corp"))
    console.browser.act("fill", TEXT, "hello")
    console.click("Call the tool")
    for path in ["keys", "locks", "servers", "servers/mirror", "roles", "catalog", "me", "audit", "nope"]:
        console.go(f"/{path}")
        console.inspect(f"phone-{path.replace('/', '-')}")
