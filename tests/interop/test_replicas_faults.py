"""Under load, three replicas lose each thing that they depend on. They lose no record, and heal unaided."""

import secrets
import time
from collections import Counter

import pytest

from harness.load import start_ledger, start_load
from harness.otlp import start_receiver
from harness.process import Restartable, free_ports
from harness.provider import ISSUER_NAME, start_provider
from harness.replicas import start_replicas
from harness.waiting import wait_for

# Once a connection listens, it does nothing but ask every second whether the server still takes writes.
LISTENERS = """SELECT count(*) FROM pg_stat_activity WHERE query = 'SHOW transaction_read_only'
    AND backend_start < query_start - interval '1 s' AND query_start > now() - interval '2 s'"""


@pytest.fixture(scope="module")
def issuer(tmp_path_factory, certificates):
    folder, [port] = tmp_path_factory.mktemp("issuer"), free_ports(1)
    with Restartable(folder, lambda folder: start_provider(folder, certificates, port)) as started:
        yield started


@pytest.fixture(scope="module")
def collector(tmp_path_factory):
    folder, ports = tmp_path_factory.mktemp("collector"), free_ports(2)
    with Restartable(folder, lambda folder: start_receiver(folder, ports)) as started:
        yield started


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    folder, [port] = tmp_path_factory.mktemp("ledger"), free_ports(1)
    with Restartable(folder, lambda folder: start_ledger(folder, port)) as started:
        yield started


@pytest.fixture(scope="module")
def replicas(tmp_path_factory, certificates, issuer, collector, backend):
    config = {
        "shutdown": {"delay": "2s", "timeout": "10s"},
        "issuers": [{"name": ISSUER_NAME, "url": issuer.running.url}],
        # A dead replica's calls become `unknown` 10 s after this timeout.
        "servers": [{"name": "ledger", "mcp": {"url": backend.running.url}, "timeout": "8s"}],
        "roles": [
            {"name": "eng", "members": [f"group:{ISSUER_NAME}/eng"], "rules": [{"allow": ["ledger/*"]}]}
        ],
    }
    folder, exporter = tmp_path_factory.mktemp("faults"), collector.running.exporter_settings()
    with start_replicas(folder, certificates, lambda _: config, exporter) as started:
        yield started


@pytest.fixture
def load(replicas, certificates, issuer):
    caller = issuer.running.new_caller(f"{replicas.gateway.url}/mcp", groups=["eng"])
    with start_load(replicas.gateway.url, certificates, caller) as started:
        yield started


def audited(replicas, backend, load):
    """Waits until every replica serves, ends the load and checks the trail. Gives each entry's record."""
    for replica in replicas.each:
        wait_for(
            replica.address, lambda url=replica.direct.url: load.call(load.new_entry(), origin=url) == "ok"
        )
    load.wait_for_run("ok")
    load.end()

    def settled():
        filters = {"kind": "call", "principal": load.principal}
        is_pending = replicas.gateway.items("audit", outcome="pending", **filters)
        return None if is_pending else list(replicas.gateway.every("audit", **filters))

    trail = wait_for("every outcome", settled)
    records = {record["arguments"]["entry"]: record for record in trail}
    seen = Counter(entry for entry in backend.running.seen() if entry in load.answers)
    succeeded = {entry for entry, answer in load.answers.items() if answer == "ok"}
    assert succeeded <= seen.keys()
    assert seen.keys() - records.keys() == set(), "calls reached the backend without a record"
    assert max(seen.values()) == 1, "a call reached the backend twice"
    assert len(records) == len(trail), "a call was recorded twice"
    assert {entry for entry, record in records.items() if record["outcome"] == "ok"} <= seen.keys()
    verified = replicas.cluster.command("toolgate", "audit", "verify")
    assert verified.returncode == 0, verified
    return records


def fates(load, records):
    """Each pair of what a caller was told and what was recorded."""
    return {(answer, records.get(entry, {}).get("outcome")) for entry, answer in load.answers.items()}


def test_a_rolling_restart_fails_no_call(replicas, backend, load):
    earlier = len(replicas.nginx.requests())

    for replica in replicas.each:
        entry, answer = load.hold(backend.running, replica.direct.url)
        replica.process.child.terminate()
        # Kubernetes signals first, and the load balancer hears of it later.
        replica.process.wait_for("readiness to end", lambda replica=replica: replica.readiness() == 503)
        assert load.call(load.new_entry(), origin=replica.direct.url) == "ok"
        replicas.route(without=replica)
        wait_for("the port to close", lambda replica=replica: replica.readiness() is None)
        backend.running.release(entry)
        assert answer.result() == "ok"
        assert replica.process.child.wait(30) == 0

        replica.start()
        replica.wait_until_ready()
        replicas.route()
        load.wait_for_run("ok")

    assert fates(load, audited(replicas, backend, load)) == {("ok", "ok")}
    # A second try by nginx would hide a failure, and would show here as a pair of addresses.
    assert {request.upstream for request in replicas.nginx.requests()[earlier:]} == replicas.addresses


def test_a_killed_replica_loses_no_record(replicas, backend, load):
    victim, survivor, _ = replicas.each
    cut, cut_answer = load.hold(backend.running, victim.direct.url)
    spared, spared_answer = load.hold(backend.running, survivor.direct.url)

    victim.process.child.kill()
    victim.process.child.wait()
    try:
        backend.running.release(spared)
        load.wait_for_run("ok")
    finally:
        victim.start()
        victim.wait_until_ready()

    records = audited(replicas, backend, load)
    assert (cut_answer.result(), records[cut]["outcome"]) == ("broken", "unknown")
    assert (spared_answer.result(), records[spared]["outcome"]) == ("ok", "ok")
    # An outcome is written after the reply, so the last ones die with the replica.
    assert {outcome for answer, outcome in fates(load, records) if answer == "ok"} <= {"ok", "unknown"}
    assert set(load.tally()) <= {"ok", "broken", "502"}


def test_a_restart_of_postgres_loses_no_record(replicas, backend, load):
    entry, answer = load.hold(backend.running)

    with replicas.cluster.stopped():
        backend.running.release(entry)
        assert answer.result() == "ok"
        load.wait_for_run("unavailable")
        wait_for("readiness to end", lambda: all(replica.readiness() == 503 for replica in replicas.each))
    for replica in replicas.each:
        replica.wait_until_ready()

    assert fates(load, audited(replicas, backend, load)) == {("ok", "ok"), ("unavailable", "failed")}


def test_changes_spread_within_a_second_after_a_restart_of_postgres(replicas, load):
    def seconds_until(key, expected):
        """Until every replica gives the key's holder these roles, or this status."""

        def view(replica):
            reply = replica.direct.admin.get("/v1/me", headers={"Authorization": f"Bearer {key['key']}"})
            return reply.json()["roles"] if reply.is_success else reply.status_code

        start = time.monotonic()
        wait_for(
            f"{expected} everywhere", lambda: all(view(replica) == expected for replica in replicas.each)
        )
        return time.monotonic() - start

    with replicas.cluster.stopped():
        load.wait_for_run("unavailable", 6)
    for replica in replicas.each:
        replica.wait_until_ready()

    delays = []
    for replica in replicas.each:
        admin, name = replica.direct.admin, f"late-{secrets.token_hex(4)}"
        key = admin.post("/admin/v1/keys", json={"service": name}).raise_for_status().json()
        delays.append(seconds_until(key, []))
        admin.put(f"/admin/v1/roles/{name}", json={"members": [f"service:{name}"]}).raise_for_status()
        delays.append(seconds_until(key, [name]))
        admin.delete(f"/admin/v1/keys/{key['id']}").raise_for_status()
        delays.append(seconds_until(key, 401))

    assert max(delays) < 1, delays
    # Polling alone would also be within the second.
    wait_for("every replica to listen again", lambda: replicas.cluster.sql("postgres", LISTENERS) == "3")


def test_tokens_work_while_the_provider_is_lost(replicas, backend, issuer, load):
    with issuer.stopped():
        load.wait_for_run("ok", 100)

    assert fates(load, audited(replicas, backend, load)) == {("ok", "ok")}


def test_a_replica_that_starts_without_the_provider_finds_it_later(replicas, backend, issuer, load):
    newcomer = replicas.each[0]

    with issuer.stopped():
        newcomer.process.child.terminate()
        replicas.route(without=newcomer)
        newcomer.process.child.wait(30)
        newcomer.start()
        newcomer.wait_until_ready()
        replicas.route()
        assert load.call(load.new_entry(), origin=newcomer.direct.url) == "503"

    assert fates(load, audited(replicas, backend, load)) == {("ok", "ok"), ("503", None)}


def test_a_lost_backend_loses_no_record(replicas, backend, load):
    entry, answer = load.hold(backend.running)

    backend.running.process.child.kill()
    with backend.stopped():
        load.wait_for_run("unavailable")
        assert [replica.readiness() for replica in replicas.each] == [200] * 3
        assert [replica.direct.statuses()["ledger"]["tools"] for replica in replicas.each] == [1] * 3

    records = audited(replicas, backend, load)
    assert (answer.result(), records[entry]["outcome"]) == ("unavailable", "failed")
    assert fates(load, records) == {("ok", "ok"), ("unavailable", "failed")}


def test_a_lost_collector_fails_no_call_and_gets_spans_again(replicas, backend, collector, load):
    with collector.stopped():
        load.wait_for_run("ok", 100)
    entries = [load.new_entry() for _ in replicas.each]
    for entry, replica in zip(entries, replicas.each, strict=True):
        load.call(entry, origin=replica.direct.url)

    records = audited(replicas, backend, load)
    assert fates(load, records) == {("ok", "ok")}
    for entry in entries:
        assert collector.running.trace(records[entry]["trace_id"])[0].name == "tools/call ledger__enter"
