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
    mistaken = console.click("Preview its tools").text
    assert "sent before is kept" in mistaken
    assert "you typed is kept" in mistaken
    assert act("getAttribute", "[aria-invalid=true]", "name").value == "base_url"

    console.fill(base_url=f"http://127.0.0.1:{closed_port}")
    assert "the nearest is platform" in console.click("Preview its tools").text
    console.fill(owner="platform")
    act("uncheck", "[name=tool][value=wipe]")
    assert "served at once" in console.click("Publish anyway").text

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
    assert "withheld until an admin accepts it" in console.click("Save anyway").text
    assert company.admin("GET", "servers/bills")["include"] == [{"id": "getBills"}, {"id": "listBills"}]

    console.click("Probe")
    console.inspect("server-down", "stops at the first step")
    assert act("innerText", "h1 .badge").value == "down"
