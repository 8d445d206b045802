"""The guides for an incident, an auditor and an upgrade work as written, and quoted messages still exist."""

import csv
import json
import os
import re
import shutil
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

from harness import PEER_SOURCES, setting
from harness.cluster import start_cluster
from harness.manual import REPOSITORY, follow, steps_of
from harness.process import free_ports, spawn
from harness.stored import ADMIN_KEY, MASTER_KEY, RELEASES, Installation

OPERATING = PEER_SOURCES / "operating"
# As the guides show them.
KEY_ID = "313e4c3af85e3353"
AUDIT_KEY = "a5ea7ac9f8e6f50c7aa55aa2118c0c264d820eb6c929a4e15bed3baa57424e6c"


def variables():
    gateway, backends, closed = free_ports(3)
    ports = {"GATEWAY_PORT": gateway, "BACKENDS_PORT": backends, "CLOSED_PORT": closed}
    return {name: str(port) for name, port in ports.items()} | {"OPERATING": str(OPERATING)}


def value(reader, expression):
    return reader.run(f"echo {expression}").strip()


def test_the_incident_guide_stops_a_leaked_key_and_recovers(tmp_path):
    ids = {KEY_ID: ""}

    def leak(reader):
        reader.run('source "$OPERATING/company.sh"; misuse_the_key')
        ids[KEY_ID] = value(reader, "$BOT").split("_")[1]

    hooks = {"leak": leak}
    with follow("docs/guides/incident.md", tmp_path, replace=ids, hooks=hooks, env=variables()) as reader:
        assert "withdrawn" in reader.run("as $DESK toolgate approvals approve $HELD || true")
        assert "was revoked" in reader.run("as $BOT toolgate whoami || true")
        assert "Fridays" in reader.run("as $NEW_KEY toolgate call notes search_notes --query deploy")
        assert json.loads(reader.run("toolgate locks list --json"))["items"] == []


def test_the_auditors_guide_needs_only_the_audit_grant(tmp_path):
    shown = {"2027-01-01": f"{datetime.now(UTC) - timedelta(days=1):%F}"}

    def january(reader):
        reader.run('source "$OPERATING/company.sh"; work_for_a_month; TOOLGATE_TOKEN=$AUDITOR')
        shown[AUDIT_KEY] = reader.run("audit_key").strip()
        now = datetime.now(UTC)
        shown["2027-01-31"] = f"{now:%F}"
        # The period ends with this second, and must have ended when it is exported.
        shown["2027-02-01"] = shown["2027-02-01T00:00:00Z"] = f"{now + timedelta(seconds=1):%FT%TZ}"
        time.sleep(1.01 - now.microsecond / 1e6)

    page = "docs/guides/answering-an-auditor.md"
    with follow(page, tmp_path, replace=shown, hooks={"january": january}, env=variables()) as reader:
        files = {file.stem: file.read_text().splitlines() for file in reader.folder().glob("*.csv")}

    rows = {name: list(csv.DictReader(lines)) for name, lines in files.items()}
    assert [(call["outcome"], call["approvers"]) for call in rows["calls"]] == [
        ("ok", ""),
        ("held", ""),
        ("ok", '["service:stock-desk"]'),
    ]
    assert "inventory/*" in {row["target"] for row in rows["access"]}
    assert {row["action"] for row in rows["role-changes"]} == {"role.create"}
    assert "server.create" in {row["action"] for row in rows["server-changes"]}


class Upgrade:
    """What the guide leaves to its reader. The old version is its stored data, and is never run."""

    release = RELEASES / "0.1"

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack

    def on_sqlite(self, reader):
        home = reader.folder()
        shutil.copy(self.release / "toolgate.yaml", home)
        (home / "data").mkdir()
        self.load(Installation(home, None), "sqlite.sql")

    def on_postgres(self, reader):
        cluster = self.stack.enter_context(start_cluster(self.folder))
        for statement in [
            "CREATE ROLE toolgate_owner LOGIN",
            "CREATE ROLE toolgate_serving LOGIN",
            "ALTER DATABASE toolgate OWNER TO toolgate_owner",
        ]:
            cluster.sql("postgres", statement)
        owner, serving, admin = map(cluster.url, ["toolgate_owner", "toolgate_serving", "postgres"])
        reader.run(f"export OWNER_URL={owner} ADMIN_URL={admin} TOOLGATE_DATABASE_URL={serving}")
        self.load(Installation(reader.folder(), owner), "postgres.sql")

    def load(self, installation, dump):
        installation.load(self.release / dump)
        self.installation, self.before = installation, installation.dump()

    def start(self, reader):
        reader.run('source "$OPERATING/gateway.sh"; serve')
        reader.run("as $(toolgate keys create agent) toolgate call ops say --text hello")
        reader.run("toolgate keys revoke $(toolgate keys list | awk '$2 == \"lead\" {print $1}')")

    def stop(self, reader):
        reader.run("stop")
        assert self.installation.dump() != self.before

    def is_as_before(self, _reader):
        assert self.installation.dump() == self.before


def test_the_upgrade_guide_moves_stored_data_forward_and_back(tmp_path):
    env = variables()
    address = f"127.0.0.1:{env['GATEWAY_PORT']}"
    env |= {"TOOLGATE_ADMIN_LISTEN": address, "TOOLGATE_TOKEN": ADMIN_KEY}
    env |= {"TOOLGATE_ADMIN_KEY": ADMIN_KEY, "TOOLGATE_MASTER_KEY": MASTER_KEY}
    with ExitStack() as stack:
        upgrade = Upgrade(tmp_path, stack)
        hooks = {
            "sqlite-of-0.1": upgrade.on_sqlite,
            "postgres-of-0.1": upgrade.on_postgres,
            "start": upgrade.start,
            "stop": upgrade.stop,
            "is-as-before": upgrade.is_as_before,
        }
        replace = {"127.0.0.1:8080": address}
        with follow("docs/guides/upgrading.md", tmp_path, replace=replace, hooks=hooks, env=env) as reader:
            assert "key.revoke" in (reader.folder() / "since-upgrade.jsonl").read_text()


def source_text():
    """The product's code, with each string that goes on over several lines joined."""
    files = (file for file in REPOSITORY.glob("crates/*/src/**/*.rs") if file.stem != "tests")
    code = (file.read_text().split("#[cfg(test)]\nmod tests {")[0] for file in files)
    return re.sub(r"\\\n\s*", "", "\n".join(code))


def has(text, message):
    return re.search(".*".join(map(re.escape, message.strip("… ").split("…"))), text)


def test_each_message_in_troubleshooting_is_printed_or_is_in_the_source(tmp_path):
    steps = steps_of((REPOSITORY / "docs/troubleshooting.md").read_text())
    quoted = [line for step in steps if step.language == "text" for line in step.text.splitlines()]
    with start_cluster(tmp_path) as cluster:
        env = variables() | {"OWNER_URL": cluster.url("toolgate"), "SERVING_URL": cluster.url("serving")}
        (home := tmp_path / "home").mkdir()
        env["PATH"] = f"{home}{os.pathsep}{os.environ['PATH']}"
        (home / "toolgate").symlink_to(setting("TOOLGATE_BIN"))
        with spawn(["bash", OPERATING / "mistakes.sh"], home, env) as script:
            assert script.child.wait(timeout=180) == 0, script.log()
            printed = script.log()

    source = "\n".join(line for line in source_text().splitlines() if '"' in line).lower()
    unprovoked = [message for message in quoted if not has(printed, message)]
    assert len(quoted) > 2 * len(unprovoked)
    # A page starts the source's sentence with a capital.
    assert [message for message in unprovoked if not has(source, message.lower())] == []
