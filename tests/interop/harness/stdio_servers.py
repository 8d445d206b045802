"""Servers that the gateway runs itself. Each function prepares a folder and gives the server's `stdio`."""

import subprocess
import sys
from pathlib import Path

from harness import Json, installed
from harness.process import environment


def filesystem_server(folder: Path) -> Json:
    return {"command": ["node", str(installed("js/node_modules/.bin/mcp-server-filesystem")), str(folder)]}


def git_server(folder: Path, first_commit: str) -> Json:
    author = ["-c", "user.name=Interop", "-c", "user.email=interop@example.com"]
    for arguments in (["init"], [*author, "commit", "--allow-empty", "--message", first_commit]):
        subprocess.run(["git", *arguments, "--quiet"], cwd=folder, env=environment(folder), check=True)
    return {"command": [sys.executable, "-m", "mcp_server_git", "--repository", "."], "cwd": str(folder)}
