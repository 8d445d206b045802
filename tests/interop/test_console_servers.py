"""The pages for servers in Chromium: a file that outlives mistakes, warnings before saving, and a probe."""

import json
from pathlib import Path

from harness.process import free_ports


def write_document(path: Path, *operations: str) -> str:
    paths = {f"/{name}": {"get": {"operationId": name}} for name in operations}
    path.write_text(json.dumps({"openapi": "3.1.0", "paths": paths}))
    return str(path)


def test_a_server_is_published_changed_and_probed_with_nothing_lost_or_unsaid(company, tmp_path):
    [closed_port] = free_ports(1)
    console = company.browser("admins", "/console/new-server")
    act = console.browser.act
    act("check", "[value=rest]")
    act(
        "setInputFiles",
        "[name=document]",
        write_document(tmp_path / "1.json", "listBills", "getBill", "wipe"),
    )
    act("selectOption", "[name=credential]", "bearer")
    console.fill(name="bills", owner="platfrom", base_url="bills.internal", secret="a-wrong-secret")
    console.click("Preview its tools")
    console.inspect("server-mistake", "sent before is kept", "you typed is kept")
    assert act("getAttribute", "[aria-invalid=true]", "name").value == "base_url"

    console.fill(base_url=f"http://127.0.0.1:{closed_port}")
    console.click("Preview its tools")
    console.inspect("server-owner", "the nearest is platform")
    console.fill(owner="platform")
    act("uncheck", "[name=tool][value=wipe]")
    console.click("Publish anyway")
    console.inspect("server-published", "is added", "served at once")

    console.click("Edit")
    act(
        "setInputFiles",
        "[name=document]",
        write_document(tmp_path / "2.json", "listBills", "getBills", "wipe"),
    )
    act("selectOption", "[name=pin]", "on")
    console.click("Save")
    console.inspect("server-warned", "Not saved yet", "getBill (the nearest is getBills)", "becomes pinned")
    act("check", "[name=tool][value=getBills]")
    console.click("Save anyway")
    console.inspect("server-pinned", "is saved", "withheld until an admin accepts it")
    assert company.admin("GET", "servers/bills")["include"] == [{"id": "getBills"}, {"id": "listBills"}]

    console.click("Probe")
    console.inspect("server-down", "stops at the first step")
    assert act("innerText", "h1 .badge").value == "down"
