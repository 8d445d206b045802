"""The records, their live tail, verification and the overview, in Chromium."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.console import PHONE

LISTED = "[...document.querySelectorAll('.records tbody tr')].map((row) => row.id.slice(7))"
HIDDEN = "void Object.defineProperty(document, 'hidden', {{value: {}, configurable: true}})"


@pytest.fixture
def call(company, mirror_url):
    """Makes a call as a service, with this text."""
    rules = [{"allow": ["mirror/*"]}, {"deny": ["mirror/reflect"], "when": "args.text.startsWith('no')"}]
    role = {"name": "users", "members": ["service:bot", "group:corp/eng"], "rules": rules}
    company.apply({"servers": [{"name": "mirror", "mcp": {"url": mirror_url}}], "roles": [role]})
    headers = {"Authorization": f"Bearer {company.admin('POST', 'keys', {'service': 'bot'})['key']}"}
    path = "/v1/tools/mirror/reflect"
    return lambda text: company.gateway.admin.post(path, json={"text": text}, headers=headers)


def listed(console):
    return console.browser.act("evaluate", LISTED).value


@pytest.mark.parametrize("company", ["postgres"], indirect=True)
def test_a_burst_in_a_hidden_tab_is_all_in_the_tail_or_under_older(company, call):
    call("first")
    console = company.browser("auditors", "/console/audit")
    console.click("Live tail")
    console.browser.act("evaluate", HIDDEN.format("true"))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(call, ["no"] * 640))
    call("last")
    ids = [record["id"] for record in company.admin("GET", "audit?kind=call&limit=1000")["items"]]
    console.browser.act("evaluate", HIDDEN.format("false"))
    console.browser.act("waitForSelector", f"#record-{ids[0]}")
    console.wait_for("Live.")

    assert "Older has the rest" in console.browser.act("title").text
    seen = listed(console)
    for _ in range(2):
        console.click("Older")
        seen += listed(console)
    assert (len(ids), seen) == (642, ids)


def test_an_auditor_finds_a_person_and_follows_a_break_to_its_record(company, call):
    call("no")
    person = company.user("eng", "auditors", "admins", name="Zoë Quist", email="Zoe.Quist@example.com")
    console = company.browser(person, "/console/catalog/mirror/reflect")
    console.browser.act("fill", """[name='["text"]']""", "pay up")
    console.click("Call the tool")

    # A replica saves its counts when it is asked for them.
    for replica in company.replicas:
        replica.direct.admin.get("/admin/v1/overview").raise_for_status()
    console.go("/overview")
    console.inspect("overview-figures", person.principal)
    assert "Zoë Quist" in console.browser.act("innerText", "main").value
    console.click("Records")
    console.wait_for("2 events")
    console.inspect("audit-rules", "users#2 deny mirror/reflect", "Zoë Quist")
    console.click("1 refusal.")
    assert len(listed(console)) == 1

    console.click("Reset")
    console.fill(principal="ZOË QUIST", text='"text": "pay up"')
    found = console.click("Apply")
    [record] = listed(console)
    console.browser.act("click", ".records a")
    assert console.click("Audit records").url == found.url

    company.sql("""UPDATE audit_arguments SET arguments = 'not JSON' WHERE arguments LIKE '%pay up%'""")
    console.click("Verification")
    console.click("Verify the whole trail")
    console.wait_for("The trail has a break")
    console.inspect("verification-broken", "tampered")
    assert console.click("Open that record").url.endswith(record)
    console.inspect("record-tampered", "unreadable in these fields: arguments", "not JSON")
    console.browser.act("setViewportSize", PHONE)
    console.click("Audit records")
    console.inspect("phone-audit", "tampered", "unreadable")
