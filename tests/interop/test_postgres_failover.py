"""The gateway on a PostgreSQL that fails over, drops its connections, is slow, or has TLS."""

import subprocess
from contextlib import closing, contextmanager, suppress

import httpx2
import pytest

from harness.cluster import call, items, start_cluster
from harness.postgres import MovingAddress, promote, set_everywhere, start_standby, turn_on_tls
from harness.process import free_ports
from harness.tls import Certificates
from harness.waiting import wait_for

OURS = "FROM pg_stat_activity WHERE application_name = 'toolgate'"


@pytest.fixture
def cluster(tmp_path):
    with start_cluster(tmp_path) as started:
        yield started


@contextmanager
def read_only(cluster):
    set_everywhere(cluster, "default_transaction_read_only", "on")
    yield


def wait_for_readiness(gateway, status):
    wait_for(f"/readyz to give {status}", lambda: gateway.get("/readyz").status_code == status)


def assert_serves(gateway, name):
    """Each write works at its first try, whichever of the pool's connections it gets."""
    assert call(gateway, name) == "ok"
    for number in range(10):
        gateway.put(f"/admin/v1/roles/{name}-{number}", json={}).raise_for_status()
    gateway.post(
        "/admin/v1/locks", json={"kind": "principal", "target": f"service:{name}"}
    ).raise_for_status()


@pytest.mark.parametrize("failure", ["stopped", "stalled", "read-only"])
@pytest.mark.parametrize("way", ["hosts", "address"])
def test_the_gateway_follows_a_promoted_standby(cluster, way, failure):
    with start_standby(cluster) as standby, closing(MovingAddress(cluster.port)) as address:
        cluster.variables["TOOLGATE_DATABASE_URL"] = {
            "hosts": f"postgres://toolgate@127.0.0.1:{cluster.port},127.0.0.1:{standby.port}/toolgate",
            "address": f"postgres://toolgate@127.0.0.1:{address.port}/toolgate",
        }[way] + "?connect_timeout=2"
        with cluster.serve("toolgate") as gateway:
            assert_serves(gateway, "before")
            with read_only(cluster) if failure == "read-only" else getattr(cluster, failure)():
                # No call is needed for it to notice.
                wait_for_readiness(gateway, 503)
                assert call(gateway, "during") == "unavailable"
                assert gateway.get("/healthz").is_success
                promote(standby)
                address.target = standby.port
                wait_for_readiness(gateway, 200)
                assert_serves(gateway, "after")

            # The old primary is back, and must not take over when connections are next opened.
            set_everywhere(cluster, "synchronous_standby_names", "")
            standby.sql("postgres", f"SELECT pg_terminate_backend(pid, 5000) {OURS}")
            wait_for("a call", lambda: call(gateway, "later") == "ok")
            assert "later" in standby.sql("toolgate", "SELECT arguments FROM audit_arguments")
            wait_for(
                "the old connections to go", lambda: cluster.sql("postgres", f"SELECT count(*) {OURS}") == "0"
            )
            assert cluster.seen() == {"before", "after", "later"}
            assert [record["outcome"] for record in items(gateway, "audit?kind=call")][-3:] == [
                "ok",
                "failed",
                "ok",
            ]
        standby.command("toolgate", "audit", "verify").check_returncode()


def test_the_first_host_that_takes_writes_is_chosen(cluster):
    def run(hosts, *command):
        cluster.variables["TOOLGATE_DATABASE_URL"] = f"postgres://toolgate@{hosts}"
        return cluster.command("toolgate", *command)

    with start_standby(cluster) as standby:
        [closed] = free_ports(1)
        ports = f"{closed},{standby.port},{cluster.port}"
        for attributes in ["any", "read-write", "primary"]:
            query = f"host=127.0.0.1,127.0.0.1,localhost&port={ports}&target_session_attrs={attributes}"
            run(f"/toolgate?{query}", "migrate").check_returncode()

        refusal = run(f"127.0.0.1:{closed},127.0.0.1:{standby.port}/toolgate", "migrate").stderr
        assert "refused" in refusal
        assert f"127.0.0.1:{standby.port}: it is read-only" in refusal

        cluster.variables.clear()
        with cluster.serve("toolgate") as gateway:
            assert call(gateway, "a") == "ok"
        run(f"127.0.0.1:{standby.port}/toolgate", "audit", "verify").check_returncode()


def test_killed_connections_cost_no_request(cluster):
    with cluster.serve("toolgate") as gateway:
        for name in ["first", "second"]:
            cluster.sql("postgres", f"SELECT pg_terminate_backend(pid, 5000) {OURS}")
            assert_serves(gateway, name)
        wait_for_readiness(gateway, 200)


def test_abandoned_audit_queries_leave_connections_for_the_rest(cluster):
    with cluster.serve("toolgate") as gateway:
        # Only a search of the whole trail needs this old week.
        cluster.sql("toolgate", "SELECT audit_add_week('2020-01-06 12:00Z')")
        psql = ["psql", "-XAtq", cluster.url("toolgate")]
        with subprocess.Popen(psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
            print("BEGIN; LOCK audit_events_20200106; SELECT 'held';", file=holder.stdin, flush=True)
            assert holder.stdout.readline() == "held\n"
            for _ in range(16):
                with suppress(httpx2.TimeoutException):
                    gateway.get("/admin/v1/audit?principal=service:nobody", timeout=0.3)
            assert cluster.sql("postgres", f"SELECT count(*) {OURS} AND wait_event = 'relation'") == "3"
            assert_serves(gateway, "meanwhile")
            assert gateway.get("/readyz").text == "ready\n"
        assert len(items(gateway, "audit?kind=call")) == 1


def test_a_certificate_is_checked_as_the_url_says(cluster, certificates, tmp_path):
    def error(query, host="127.0.0.1", **variables):
        url = f"postgres://toolgate@{host}:{cluster.port}/toolgate?hostaddr=127.0.0.1&{query}"
        cluster.variables = variables | {"TOOLGATE_DATABASE_URL": url}
        done = cluster.command("toolgate", "migrate")
        return done.stderr if done.returncode else ""

    ours, other = str(certificates.authority), str(Certificates(tmp_path).authority)
    assert "does not support TLS" in error("sslrootcert=system")
    turn_on_tls(cluster, certificates)
    assert error("sslmode=require") == ""
    assert error("sslrootcert=system", SSL_CERT_FILE=ours) == ""
    assert error("sslmode=verify-full", SSL_CERT_FILE=ours, PGSSLROOTCERT="system") == ""
    assert error(f"sslmode=verify-full&sslrootcert={ours}") == ""
    assert error(f"sslmode=verify-ca&sslrootcert={ours}") == ""
    for mode in ["require", "verify-ca"]:
        # One of the system's authorities made the certificate, for another name.
        assert "`hostaddr`" in error(f"sslmode={mode}&sslrootcert={other}", "localhost", SSL_CERT_FILE=ours)
    assert "certificate" in error("sslrootcert=system", SSL_CERT_FILE=other)
    assert "certificate" in error("sslrootcert=system", "localhost", SSL_CERT_FILE=ours)
    assert "certificate" in error(f"sslmode=require&sslrootcert={other}")
    assert "`channel_binding`" in error("sslmode=require&channel_binding=require")
