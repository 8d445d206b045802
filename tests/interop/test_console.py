"""The console in Chromium, with people who sign in at `oidc-provider`, in front of Gitea."""

import csv
import json

import pytest

from harness import PEER_SOURCES
from harness.console import PHONE, Console
from harness.gateway import ADMIN_KEY, start_gateway
from harness.process import free_ports
from harness.provider import ISSUER_NAME

MARKUP = "<x-markup>bold</x-markup>"
SKILL = "---\nname: triage\ndescription: How to sort new issues.\n---\nRead each issue, then label it.\n"


@pytest.fixture
def site(tmp_path, certificates, provider, mirror_url):
    """It has a database of its own, since what is published here must not reach other tests' gateways."""
    [port] = free_ports(1)
    login = provider.register(
        redirect_uris=[f"https://127.0.0.1:{port}/oauth/callback"],
        grant_types=["authorization_code", "refresh_token"],
    )
    grants = {"platform": ["publish"], "admins": ["admin"], "auditors": ["audit"], "leads": []}
    config = {
        "listen": f"127.0.0.1:{port}",
        "database_url": None,
        "egress": {"ca_bundle": str(certificates.authority), "allow": ["127.0.0.1"]},
        "audit": {"trace_url": "https://traces.example.com/trace/{trace_id}"},
        "issuers": [{"name": ISSUER_NAME, "url": provider.url, "login": login}],
        "servers": [{"name": "mirror", "description": f"Says it back {MARKUP}", "mcp": {"url": mirror_url}}],
        "skills": [{"name": "triage", "files": [{"path": "SKILL.md", "text": SKILL}]}],
        "roles": [
            {"name": name, "members": [f"group:{ISSUER_NAME}/{name}"], "grants": granted}
            for name, granted in grants.items()
        ],
    }
    with start_gateway(tmp_path, certificates, config, {}) as gateway:
        yield gateway


@pytest.fixture
def console(site, browser):
    return Console(browser, site.url)


@pytest.fixture
def member_of(provider):
    return lambda group: provider.new_account(name=f"One of {group}", groups=[group])


def test_publish_accept_grant_try_approve_and_audit(console, member_of, gitea, repository):
    developer, lead = member_of("eng"), member_of("leads")
    issue = {"owner": repository["owner"], "repo": repository["repo"], "title": f"Fix {MARKUP}"}

    publish(console, member_of("platform"), gitea)
    console.sign_in(member_of("admins"))
    accept(console)
    grant(console)

    console.sign_in(developer)
    browse(console)
    call(console, issue)
    link = console.browser.act("innerText", "#result .copyable pre").value
    console.inspect("tool-held", "approval required")
    assert gitea.read(repository, "/issues") == []
    console.browser.act("goto", link)
    console.inspect("approval-elsewhere", "not yours to decide")

    approve_on_a_phone_by_keyboard(console, lead, link, issue)

    console.sign_in(developer, "/console/catalog/gitea/createIssue")
    call(console, issue)
    console.inspect("tool-result", "Result", '"state": "open"')
    assert [one["title"] for one in gitea.read(repository, "/issues")] == [issue["title"]]
    console.click("My access")
    console.inspect("me", "gitea/createIssue", "held", "this session")

    console.sign_in(member_of("auditors"))
    [record] = find_and_export(console, developer)
    assert json.loads(record["arguments"]) == issue
    assert (record["door"], lead.principal in record["approvers"]) == ("console", True)

    console.sign_in(member_of("admins"))
    console.inspect("overview", "gitea/createIssue", developer.principal)
    console.go("/servers/gitea")
    console.inspect("server-used", "Callers")


def publish(console, publisher, gitea):
    console.sign_in(publisher, "/console/servers")
    console.inspect("servers-empty", "No servers yet")
    console.click("Add a server")
    console.inspect("new-server")
    console.browser.act("check", "[value=rest]")
    console.browser.act("setInputFiles", "[name=document]", str(PEER_SOURCES / "gitea.yaml"))
    console.browser.act("selectOption", "[name=credential]", "bearer")
    console.fill(name="gitea", description=f"Issues {MARKUP}", secret=gitea.token)
    console.click("Preview its tools")
    console.inspect("new-server-mistake", "set the base URL", "sent before is kept")
    console.fill(base_url=gitea.api_url)
    console.click("Preview its tools")
    console.browser.act("fill", "[type=search]", "delete")
    console.click("Untick those shown")
    console.browser.act("fill", "[type=search]", "")
    console.inspect("new-server-preview", "3 of 4")
    console.click("Publish")
    console.inspect("server-pending", "until an admin accepts it", "Nobody has called it")
    console.click("Probe")
    console.inspect("server-probed", "connection")


def accept(console):
    console.inspect("overview-empty", "No calls in this period")
    console.click("1 review")
    console.inspect("reviews", "not accepted")
    console.click("gitea")
    console.inspect("review", "createIssue", MARKUP)
    assert "deleteRepository" not in console.click("Accept all 5").text
    console.inspect("review-done", "Nothing waits")


def grant(console):
    console.click("Roles")
    console.click("New role")
    console.fill(name="developer", members="group:corp/eng", patterns="gitea/*\nmirror/*\nskill:*")
    console.click("Add a rule")
    console.browser.act("selectOption", ".rules li:last-child select", "require_approval")
    console.browser.act("fill", ".rules li:last-child [name=patterns]", "gitea/create*")
    console.fill(by="leads")
    console.click("Preview the effect")
    console.inspect("role-effect", "group:corp/eng", "gitea/createIssue")
    console.click("Save the role")
    console.inspect("role", "is added")
    console.click("Explain a decision")
    console.fill(tool="gitea/createIssue", principal="group:corp/eng")
    console.browser.act("click", "main button")
    console.inspect("explain", "approval required")


def browse(console):
    console.inspect("catalog", "gitea", "platform", "triage", MARKUP)
    console.click("triage")
    console.inspect("skill", "label it")
    console.go("/catalog/gitea")
    console.inspect("catalog-server", "listIssues")
    console.browser.act("byKeyboard", "[name=q]", "open an issue", True)
    console.inspect("catalog-search")
    console.browser.act("byKeyboard", "a:text-is('gitea/createIssue')", "", True)
    console.inspect("tool", "required")


def call(console, arguments):
    for name, value in arguments.items():
        console.browser.act("byKeyboard", f"""[name='["{name}"]']""", value, False)
    console.browser.act("byKeyboard", "button:text-is('Call the tool')", "", True)


def approve_on_a_phone_by_keyboard(console, lead, link, issue):
    assert console.sign_in(lead, link).url == link
    console.inspect("approval", json.dumps(issue["title"]))
    console.browser.act("setViewportSize", PHONE)
    console.go("/approvals")
    console.inspect("phone-approvals", "One of eng")
    console.browser.act("byKeyboard", ".inbox a", "", True)
    console.browser.act("byKeyboard", "[name=reason]", "Fine\n", False)
    console.inspect("phone-approval", "pending", json.dumps(issue["title"]))
    console.browser.act("byKeyboard", "[value=approve]", "", True)
    console.inspect("phone-approved", "Approved.", "Fine")


def find_and_export(console, caller):
    console.click("Records")
    console.inspect("audit", "held", "Click a bar")
    console.fill(principal=caller.principal, text="x-markup")
    console.browser.act("selectOption", "[name=outcome]", "ok")
    found = console.click("Apply")
    assert f"outcome=ok&principal=user%3Acorp%2F{caller.id}&text=x-markup&at=" in found.url
    console.wait_for("1 event, with 0 errors")
    exported = console.browser.act("download", "[value=csv]").value
    console.browser.act("click", "svg a:has(.first)")
    console.browser.act("click", ".records a")
    console.inspect("record", "Open its trace", "Approved by", MARKUP)
    return list(csv.DictReader(exported.removeprefix("\ufeff").splitlines()))


def test_the_other_pages_by_key(console, site, browser):
    asked = browser.open(f"{site.url}/console")
    console.inspect("sign-in")
    browser.fill("key", ADMIN_KEY)
    browser.press("Sign in with the key", asked)

    console.click("Connect a client")
    console.inspect("connect", f"{site.url}/mcp")
    console.click("Others")
    browser.act("click", "[data-copy]")
    assert browser.act("evaluate", "navigator.clipboard.readText()").value == f"{site.url}/mcp"
    console.inspect("connect-others")
    console.click("Keys")
    console.fill(service="bot", description=MARKUP)
    console.click("Make a key")
    console.inspect("keys", "only this once", MARKUP)
    console.go("/servers/mirror")
    console.click("Enabled")
    console.inspect("server-disabled", "Disabled.")
    for path, text in [
        ("/locks", "mirror"),
        ("/servers", "disabled"),
        ("/catalog", "You have no tools yet"),
        ("/approvals", "Nothing waits for you"),
        ("/roles", "the file"),
        ("/roles/admins", "operator's file"),
        ("/audit?tool=none", "No record matches"),
        ("/catalog/none", "Not found"),
    ]:
        console.go(path)
        console.inspect(path[1:].replace("/", "-").replace("?", "-") + "-plain", text)

    console.go("/verification")
    console.click("Verify the whole trail")
    console.wait_for("records are whole")
    console.inspect("verification", "verified")

    console.go("/audit?since=1h&action=key.*")
    console.click("Live tail")
    key = site.admin.post("/admin/v1/keys", json={"service": "late"}).json()["id"]
    console.wait_for(f"key.create {key}")
    console.inspect("audit-live")
    console.click("Sign out")
    console.inspect("signed-out", "You are signed out")


def test_the_consent_and_device_pages_pass_the_same_checks(console, site, browser):
    client = {"client_name": MARKUP, "redirect_uris": ["https://app.example.com/back"]}
    client_id = site.admin.post("/oauth/register", json=client).json()["client_id"]
    query = f"response_type=code&client_id={client_id}&code_challenge={'A' * 43}&code_challenge_method=S256"
    browser.open(f"{site.url}/oauth/authorize?{query}")
    console.inspect("consent", MARKUP)
    browser.open(f"{site.url}/oauth/device?user_code=WRONG")
    console.inspect("device", "No device is waiting")
