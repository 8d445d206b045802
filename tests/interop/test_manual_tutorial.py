"""The tutorial and the README, followed from their own text, with Chromium as the reader's browser."""

import json
import shlex
import shutil

from harness import installed
from harness.console import Console
from harness.manual import REPOSITORY, first_missing, follow, steps_of
from harness.provider import Account
from harness.waiting import wait_for

EXAMPLES = REPOSITORY / "examples"


def test_the_tutorial_from_start_to_end(tmp_path, browser):
    def account(reader, login):
        return Account(reader.localize("http://127.0.0.1:9000"), login, {})

    def sign_in(reader):
        consent = browser.open(reader.wait_for_output(r"(http://\S+)\n")[1])
        assert "Tutorial client" in consent.text
        assert "Signed in" in browser.allow(account(reader, "support1"), consent).text

    def approve(reader):
        console = Console(browser, reader.localize("http://127.0.0.1:8080"))
        link = reader.wait_for_output(r"http://\S+/approvals/[\w-]+")[0]
        held = console.sign_in(account(reader, "finance1"), link)
        assert "support1" in held.text
        assert '"amount": 7500' in held.text
        console.click("Approve")

    # The reader starts in a clone, of which the page needs only this folder.
    (tmp_path / "home").mkdir()
    (tmp_path / "home/examples").symlink_to(EXAMPLES)
    with follow(
        "docs/tutorial.md",
        tmp_path,
        ports=[8080, 9000, 9001],
        replace={"npm install": f"ln -s {shlex.quote(str(installed('js/node_modules')))} ."},
        hooks={"sign-in": sign_in, "approve": approve},
    ) as reader:
        assert "finance" in (reader.folder() / "notes/refunds.txt").read_text()


def test_the_tutorial_installs_the_versions_that_are_tested():
    wanted, tested = (
        json.loads((folder / "package.json").read_text())["dependencies"]
        for folder in (EXAMPLES / "tutorial", REPOSITORY / "tests/interop/js")
    )
    assert wanted.items() <= tested.items()


def test_the_first_real_tool_of_the_readme(tmp_path):
    def serve(reader):
        reader.run(reader.localize("TOOLGATE_LISTEN=127.0.0.1:8080 toolgate serve >gateway.log 2>&1 &"))
        log = reader.folder() / "gateway.log"
        wait_for(f"the catalog; see {log}", lambda: log.exists() and "catalog loaded" in log.read_text())

    (tmp_path / "home/docs").mkdir(parents=True)
    shutil.copy(REPOSITORY / "docs/concepts.md", tmp_path / "home/docs")
    download = 'npx, -y, "@modelcontextprotocol/server-filesystem"'
    replace = {download: json.dumps(str(installed("js/node_modules/.bin/mcp-server-filesystem")))}
    with follow("README.md", tmp_path, ports=[8080], replace=replace, hooks={"serve": serve}) as reader:
        # This block is marked `sh`, because the end-to-end tests have no filesystem server to run it on.
        [calls] = [step for step in steps_of((REPOSITORY / "README.md").read_text()) if "$KEY" in step.text]
        printed = reader.run(calls.text)

    assert "# Concepts" in printed
    assert first_missing(["… service:my-agent files/read_text_file …"], printed) is None
