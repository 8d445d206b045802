"""Roles, keys and locks in Chromium."""

from console_rig import Company
from harness.console import PHONE, Console


def marked_field(console: Console) -> object:
    return console.browser.act("getAttribute", "[aria-invalid=true]", "name").value


def test_an_admin_is_told_what_a_role_or_a_lock_does(company: Company, mirror_url: str) -> None:
    lead = company.user("leads", name="Lea Der")
    company.apply(
        {
            "servers": [{"name": "mirror", "mcp": {"url": mirror_url}}],
            "roles": [{"name": "leads", "members": [lead.principal]}],
        }
    )
    company.browser(lead)
    console = company.browser("admins", "/console/locks")
    lock_a_server_and_a_key(company, console)
    write_a_role(console)

    console.go("/roles/leads")
    console.click("Delete…")
    console.inspect("role-delete", "nobody can approve them", "Lea Der", "the right to approve calls")
    console.click("Delete the role anyway")
    console.inspect("roles-after-deletion", "is deleted")

    console.go("/roles/admins")
    console.browser.act("setViewportSize", PHONE)
    console.browser.act("uncheck", "[value=admin]")
    console.click("Preview the effect")
    console.inspect("phone-role-hazard", "takes the admin grant from you", "no longer has")
    assert "/console/me" in console.click("Save the role anyway").url


def lock_a_server_and_a_key(company: Company, console: Console) -> None:
    console.fill(target="miror", reason="Upgrade")
    console.click("Lock")
    console.inspect("lock-misspelt", "the nearest is mirror")
    assert marked_field(console) == "target"
    console.fill(target="mirror")
    console.click("Lock")

    key = company.admin("POST", "keys", {"service": "bot"})
    console.browser.act("selectOption", "[name=kind]", "client")
    console.fill(target=str(key["id"]))
    console.click("Lock")
    console.inspect("locks", "The lock is in force", "Upgrade")
    bearer = {"authorization": f"Bearer {key['key']}"}
    replies = [replica.direct.admin.get("/v1/tools", headers=bearer) for replica in company.replicas]
    assert 403 in [reply.status_code for reply in replies]


def write_a_role(console: Console) -> None:
    last = ".rules li:nth-child(2)"
    console.go("/new-role")
    console.fill(name="dev", members="group:corp/eng", patterns="mirror/*")
    console.click("Add a rule")
    console.browser.act("selectOption", f"{last} select", "require_approval")
    console.browser.act("fill", f"{last} [name=by]", "leads")
    console.browser.act("fill", f"{last} [name=when]", "text == 'pay'")
    console.click("Preview the effect")
    console.inspect("role-no-tools", "the Tools box is empty")
    assert marked_field(console) == "patterns"

    console.browser.act("fill", "[aria-invalid=true]", "mirror/reflect")
    console.click("Preview the effect")
    console.inspect("role-bad-condition", "did you mean args.text?")
    assert marked_field(console) == "when"

    console.browser.act("fill", "[aria-invalid=true]", "args.text == 'pay'")
    console.click("Explain a decision")
    console.browser.act("goBack")
    console.click("Preview the effect")
    console.inspect("role-locked", "mirror is locked", "needs a new approval for", "args.text == 'pay'")
    console.click("Save the role")
