"""The guide to `toolgate import`, followed from its own text with real servers."""

import json
import shlex
import sys
from pathlib import Path

from harness import installed
from harness.manual import follow
from harness.process import free_ports
from harness.stdio_servers import git_server


def test_the_servers_of_an_mcp_json_work_with_no_edit(tmp_path: Path) -> None:
    home = tmp_path / "home"
    (home / "docs").mkdir(parents=True)
    (home / "docs/note.txt").write_text("Deploys are frozen on Fridays.")
    git_server(home, "The first commit")
    # These run the installed packages, where npx and uvx would download them.
    (tmp_path / "bin").mkdir()
    programs = shlex.quote(str(installed("js/node_modules/.bin")))
    for name, script in {
        "npx": f'exec node {programs}/"mcp-${{2#*/}}" "${{@:3}}"',
        "uvx": f'exec {shlex.quote(sys.executable)} -m "${{1//-/_}}" "${{@:2}}"',
    }.items():
        (tmp_path / "bin" / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    address = f"127.0.0.1:{free_ports(1)[0]}"
    with follow(
        "docs/guides/from-mcp-json.md",
        tmp_path,
        replace={"127.0.0.1:8080": address},
        env={"TOOLGATE_LISTEN": address},
    ) as reader:
        call = "TOOLGATE_TOKEN=$AGENT_KEY toolgate call"
        assert "frozen on Fridays" in reader.run(f"{call} project-docs read_text_file --path note.txt")
        variables = json.loads(reader.run(f"{call} everything get-env"))

    assert (variables["API_TOKEN"], variables["REGION"]) == ("[redacted]", "eu-west")
    for name in ("toolgate.yaml", "gateway.log", ".mcp.json"):
        assert "an-example-token" not in (home / name).read_text()
