"""One wrong clock removes nothing from the trail and stops none of its upkeep, on either database."""

import datetime
import json
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass

import pytest

from harness.cluster import Cluster, call, clock_set_back, items, start_cluster
from harness.waiting import wait_for

DAY = 86_400
KEPT = {"retention": "90d", "arguments_retention": "30d"}


@dataclass
class Host(Cluster):
    """With port 0, it is on SQLite. Its commands run with a clock that is `days_ahead`."""

    days_ahead: int = 0

    def url(self, role: str) -> str:
        return super().url(role) if self.port else ""

    def value(self, statement: str) -> int:
        if self.port:
            return int(self.sql("toolgate", statement))
        with closing(sqlite3.connect(self.folder / ".toolgate" / "toolgate.db")) as database, database:
            return int(database.execute(statement).fetchall()[0][0])

    def ahead(self, days: int) -> "Host":
        return Host(self.port, self.folder, days_ahead=days)

    def prune(self) -> tuple[list[str], str]:
        """The kinds of cut that removed something, and the warnings."""
        done = self.command("toolgate", "audit", "prune", "--json")
        done.check_returncode()
        return [kind for cut in json.loads(done.stdout)["items"] for kind in cut], done.stderr

    def names(self) -> list[str | None]:
        """The argument of each call in the trail, which must verify."""
        with self.serve("toolgate") as gateway:
            calls = items(gateway, "audit?kind=call")
        self.command("toolgate", "audit", "verify").check_returncode()
        return sorted(record["arguments"] and record["arguments"]["name"] for record in calls)

    def _variables(self, role: str) -> dict[str, str]:
        return super()._variables(role) | clock_set_back(-self.days_ahead * DAY)


@pytest.fixture(params=["sqlite", "postgres"])
def host(request, tmp_path):
    if request.param == "sqlite":
        (on_sqlite := Host(0, tmp_path)).configure()
        yield on_sqlite
    else:
        with start_cluster(tmp_path) as cluster:
            yield Host(cluster.port, tmp_path)


def has_logged(host: Host, text: str) -> bool:
    return text in (host.folder / "output.log").read_text()


def test_a_clock_that_is_ahead_prunes_nothing(host):
    with host.serve("toolgate") as gateway:
        assert call(gateway, "before") == "ok"
    host.configure(audit=KEPT)
    # A second start must not take the first one's word for the time.
    for days in [400, 401]:
        with host.ahead(days).serve("toolgate"):
            wait_for("the hourly job", lambda: has_logged(host, "retention is"))
        cuts, warning = host.ahead(days).prune()
        assert cuts == []
        assert "hours behind this host's clock" in warning
    if host.port:
        assert (
            "clock is ahead" in host.ahead(80).command("toolgate", "audit", "prune", "--before", "70d").stderr
        )

    claims = "SELECT count(*) FROM jobs WHERE name LIKE '%prune%' AND due_at < '{}'"
    soon = datetime.date.today() + datetime.timedelta(days=3)
    with host.serve("toolgate"):
        wait_for("the job is taken back", lambda: host.value(claims.format(soon)) == 1)
    assert host.names() == ["before"]


def test_a_database_whose_clock_is_ahead_prunes_nothing(tmp_path):
    with start_cluster(tmp_path) as cluster:
        host = Host(cluster.port, tmp_path, days_ahead=-400)
        host.configure(audit=KEPT)
        with host.serve("toolgate") as gateway:
            assert call(gateway, "recent") == "ok"
        assert host.prune() == ([], "")
        assert host.names() == ["recent"]


def test_what_a_clock_that_is_behind_has_recorded_is_not_taken_for_old(host):
    for days, name in [(0, "before"), (-400, "behind")]:
        with host.ahead(days).serve("toolgate") as gateway:
            assert call(gateway, name) == "ok"
    host.configure(audit=KEPT)
    assert host.prune()[0] == []
    assert host.names() == ["before", "behind"]


def test_retention_goes_on_after_a_long_stop_once_the_running_time_bears_it_out(tmp_path):
    (host := Host(0, tmp_path)).configure()
    for days, name in [(-200, "old"), (0, "new")]:
        with host.ahead(days).serve("toolgate") as gateway:
            assert call(gateway, name) == "ok"
    host.configure(audit={"retention": "10d"})
    assert host.prune()[0] == []

    def run_for(days: int) -> None:
        latest = "origin_ms = (SELECT max(origin_ms) FROM uptime)"
        host.value(f"UPDATE uptime SET running_ms = {days * DAY * 1000} WHERE {latest} RETURNING 1")

    run_for(9)
    assert host.ahead(9).prune()[0] == []
    run_for(11)
    assert host.prune() == (["records_before"], "")
    assert host.names() == ["new"]


def test_running_time_is_counted_once_for_all_replicas(host):
    started = time.monotonic()
    with host.serve("toolgate"):
        wait_for("the first count", lambda: host.value("SELECT count(*) FROM uptime"))
        with host.ahead(400).serve("toolgate"):
            both = "SELECT count(*) FROM uptime WHERE running_ms >= 29000"
            wait_for("both have counted", lambda: host.value(both) >= 2)
    assert host.value("SELECT max(running_ms) FROM uptime") <= (time.monotonic() - started) * 1000


def test_checkpoints_and_exports_go_on_after_a_clock_was_ahead(host):
    host.configure(audit={"checkpoint_interval": "1s"})
    for days, name in [(0, "before"), (1, "ahead")]:
        with host.ahead(days).serve("toolgate") as gateway:
            assert call(gateway, name) == "ok"
    last = "SELECT max(number) FROM audit_blocks"
    with host.serve("toolgate") as gateway:
        first = host.value(last)
        wait_for("idle checkpoints", lambda: host.value(last) >= first + 3)
        signed_at = gateway.get("/admin/v1/audit/status").json()["signed_at"]
        assert datetime.datetime.fromisoformat(signed_at).timestamp() <= time.time()

        assert call(gateway, "after") == "ok"
        rows = gateway.get("/admin/v1/audit/export?format=csv&kind=call").text.splitlines()
        assert len(rows) == 4
        now = datetime.datetime.now(datetime.UTC).isoformat()
        period = gateway.get("/admin/v1/audit/export", params={"since": "1h", "until": now}).text
        [key] = gateway.get("/admin/v1/audit/status").json()["keys"]
    lines = map(json.loads, period.splitlines())
    assert [line["arguments"]["name"] for line in lines if line.get("kind") == "call"] == ["before", "after"]
    (host.folder / "period.jsonl").write_text(period)
    host.command("toolgate", "audit", "verify", "period.jsonl", "--key", key).check_returncode()
    assert host.names() == ["after", "ahead", "before"]
