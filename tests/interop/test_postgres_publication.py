"""Sealing and the sink under logical replication, and how it shows when they are stuck."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from harness.cluster import call, start_cluster
from harness.gateway import ADMIN_KEY
from harness.process import free_ports
from harness.waiting import wait_for


@pytest.fixture
def cluster(tmp_path):
    with start_cluster(tmp_path) as started:
        yield started


@pytest.fixture
def sink():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.server.taken += self.rfile.read(int(self.headers["Content-Length"])).decode()
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.taken, server.url = "", f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_every_table_has_a_replica_identity(cluster):
    cluster.command("toolgate", "migrate").check_returncode()
    assert cluster.sql("toolgate", "SELECT audit_add_week(now() + interval '1 year')") == ""
    identities = cluster.sql(
        "toolgate",
        """SELECT relname, relreplident = 'f' OR EXISTS (
               SELECT FROM pg_index WHERE indrelid = c.oid
               AND (indisreplident OR indisprimary AND relreplident = 'd'))
           FROM pg_class c WHERE relkind IN ('r', 'p') AND relnamespace = 'public'::regnamespace""",
    ).split()
    assert sum(row.startswith("audit_events_") for row in identities) == 3
    assert [row for row in identities if not row.endswith("|t")] == []


def test_a_published_database_is_migrated_sealed_and_sent(cluster, sink):
    superuser = cluster.url("postgres").removesuffix("postgres") + "toolgate"
    assert "CREATE PUBLICATION" in cluster.sql_at(superuser, "CREATE PUBLICATION everything FOR ALL TABLES")
    cluster.configure(audit={"sink": {"url": sink.url}})
    with cluster.serve("toolgate") as gateway:
        assert call(gateway, "published") == "ok"
        wait_for("the sink", lambda: "published" in sink.taken)
        assert gateway.get("/readyz").text == "ready\n"
    cluster.command("toolgate", "audit", "verify").check_returncode()


@pytest.mark.parametrize(
    ("table", "stage", "fault", "cause"),
    [
        ("audit_sealer", "sealing", "RAISE 'out of order'", "out of order"),
        ("audit_sink", "sink", "RAISE 'out of order'", "out of order"),
        # An update that is skipped looks like a round that another replica won.
        ("audit_sealer", "sealing", "RETURN NULL", "no progress"),
    ],
)
def test_whatever_holds_up_a_stage_shows(cluster, sink, table, stage, fault, cause):
    [port] = free_ports(1)
    cluster.configure(audit={"sink": {"url": sink.url}}, metrics_listen=f"127.0.0.1:{port}")

    def stuck():
        metrics = httpx2.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
        return set(re.findall(r'^toolgate_audit_stuck\{.*toolgate_stage="(\w+)".*\} 1$', metrics, re.M))

    with cluster.serve("toolgate") as gateway:
        function = f"CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {fault}; END $$"
        trigger = f"CREATE TRIGGER fault BEFORE UPDATE ON {table} FOR EACH ROW EXECUTE FUNCTION fault()"
        assert "CREATE TRIGGER" in cluster.sql("toolgate", f"{function}; {trigger}")
        assert call(gateway, "held-up") == "ok"
        wait_for("the metric", lambda: stuck() == {stage, "sink"})
        assert f"{stage} is stuck" in gateway.get("/readyz").raise_for_status().text
        status = gateway.get("/admin/v1/audit/status").json()
        assert cause in status[stage]["error"]
        assert status[stage]["lag_seconds"] > 0
        assert status["sink"]["lag_seconds"] > 0
        cluster.variables = {"TOOLGATE_URL": str(gateway.base_url), "TOOLGATE_TOKEN": ADMIN_KEY}
        assert cause in cluster.command("toolgate", "audit", "status").stdout

        cluster.sql("toolgate", "DROP FUNCTION fault CASCADE")
        wait_for("the sink", lambda: "held-up" in sink.taken)
        wait_for("the all-clear", lambda: not stuck() and gateway.get("/readyz").text == "ready\n")
