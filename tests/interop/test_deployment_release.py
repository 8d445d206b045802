"""The release archive, the systemd unit in it, and the workflow that publishes it."""

import re
import shlex
import tarfile
import zipfile
from pathlib import Path

import pytest

from harness import setting
from harness.container import REPOSITORY, output, run
from harness.process import spawn

PACKAGE = REPOSITORY / "deploy/package"
UNIT = (REPOSITORY / "deploy/toolgate.service").read_text()


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_the_unpacked_archive_runs_the_demo(tmp_path):
    # A debug build's symbols take long to compress.
    output(run("strip", "-o", "stripped", setting("TOOLGATE_BIN"), folder=tmp_path))
    archive = Path(output(run(PACKAGE, "--binary", "stripped", "--output", "dist", folder=tmp_path)).strip())
    output(run("sha256sum", "--check", f"{archive.name}.sha256", folder=archive.parent))
    with tarfile.open(archive) as packed:
        assert {member.uid for member in packed} == {0}
    output(run("tar", "-xf", archive, folder=tmp_path))

    folder = tmp_path / archive.name.removesuffix(".tar.gz")
    manual = output(run("git", "-C", REPOSITORY, "ls-files", "docs", ":(glob)*.md", folder=tmp_path)).split()
    assert {"README.md", "CHANGELOG.md", "docs/reference/cli.md", "docs/images/overview.png"} <= set(manual)
    for path in [*manual, "examples/toolgate.yaml", "toolgate.schema.json"]:
        assert (folder / path).is_file(), path
    assert (folder / "deploy/toolgate.service").read_text() == UNIT
    with spawn([folder / "toolgate", "demo", "--listen", "127.0.0.1:0"], folder) as demo:
        demo.wait_for_log("Still serving")
        assert "allowed: Deploys are frozen on Fridays." in demo.log()
    assert demo.child.returncode == 0


def test_where_uname_says_windows_the_archive_is_a_zip(tmp_path):
    script(tmp_path / "uname", 'if [ "$1" = -s ]; then echo MINGW64_NT-10.0; else echo x86_64; fi')
    binary = script(tmp_path / "built", "echo toolgate 1.2.3")
    path = {"PATH": f"{tmp_path}:{setting('PATH')}"}
    output(run(PACKAGE, "--binary", binary, "--output", ".", folder=tmp_path, env=path))
    name = "toolgate-1.2.3-windows-x86_64"
    output(run("sha256sum", "--check", f"{name}.zip.sha256", folder=tmp_path))
    with zipfile.ZipFile(tmp_path / f"{name}.zip") as packed:
        assert {f"{name}/toolgate.exe", f"{name}/README.md"} <= set(packed.namelist())


def test_actionlint_and_shellcheck_find_nothing(tmp_path):
    output(run("actionlint", *(REPOSITORY / ".github/workflows").iterdir(), folder=tmp_path))
    output(run("shellcheck", PACKAGE, REPOSITORY / "deploy/compose/write-env", folder=tmp_path))


@pytest.fixture
def unit(tmp_path):
    """With the gateway under test, and its folders in the test's own."""
    text = UNIT.replace("/usr/local/bin/toolgate", setting("TOOLGATE_BIN"))
    path = tmp_path / "toolgate.service"
    path.write_text(re.sub(r"/(etc|var/lib)/toolgate", str(tmp_path), text))
    return path


def test_systemd_accepts_the_unit_and_rates_it_well(tmp_path, unit):
    verified = run("systemd-analyze", "verify", unit, folder=tmp_path)
    # An unknown setting is only a warning.
    assert (verified.returncode, unit.name in verified.stderr) == (0, False), verified.stderr
    output(run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit, folder=tmp_path))


def test_the_units_commands_start_and_reload_the_gateway(tmp_path, unit):
    def values(key):
        return re.findall(f"^{key}=(.*)", unit.read_text(), re.M)

    env = dict(variable.split("=") for variable in values("Environment"))
    config = tmp_path / "toolgate.yaml"
    config.write_text("listen: 127.0.0.1:0")
    with spawn(shlex.split(*values("ExecStart")), tmp_path, env) as gateway:
        gateway.wait_for_log("listening")
        reload = ["sh", "-c", " && ".join(values("ExecReload"))]
        env["MAINPID"] = str(gateway.child.pid)
        output(run(*reload, folder=tmp_path, env=env))
        gateway.wait_for_log('"reloaded"')
        config.write_text("lisen: 127.0.0.1:0")
        assert "did you mean `listen`" in run(*reload, folder=tmp_path, env=env).stderr
    assert gateway.child.returncode == 0
