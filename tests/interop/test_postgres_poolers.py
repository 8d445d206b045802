"""The gateway behind PgBouncer."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.cluster import call, items, start_cluster
from harness.postgres import start_pgbouncer

TRANSACTION = {"pool_mode": "transaction", "default_pool_size": 3}


@pytest.fixture
def cluster(tmp_path):
    with start_cluster(tmp_path) as started:
        yield started


@pytest.mark.parametrize(
    ("is_recent", "settings"),
    [
        (False, {}),
        (True, {}),
        (True, TRANSACTION),
        (True, TRANSACTION | {"server_round_robin": 1, "min_pool_size": 3}),
    ],
    ids=["default", "recent-default", "transaction", "transaction-round-robin"],
)
def test_the_gateway_works_behind_pgbouncer(cluster, is_recent, settings):
    with start_pgbouncer(cluster, is_recent, **settings) as url, ThreadPoolExecutor(8) as threads:
        cluster.variables["TOOLGATE_DATABASE_URL"] = url
        for migration in threads.map(lambda _: cluster.command("toolgate", "migrate"), range(3)):
            assert migration.returncode == 0, migration.stderr

        with cluster.serve("toolgate") as gateway:

            def work(number):
                assert call(gateway, str(number)) == "ok"
                gateway.put(f"/admin/v1/roles/r{number}", json={}).raise_for_status()
                # Queries of different shapes, so that none could take another's place unnoticed.
                assert len(items(gateway, f"audit?kind=call&limit={1 + number % 2}&tool=touch")) >= 1
                assert items(gateway, f"audit?principal=service:nobody-{number}") == []

            list(threads.map(work, range(24)))
            assert len(items(gateway, "audit?kind=call")) == 24
            assert gateway.get("/readyz").text == "ready\n"
            assert cluster.sql("postgres", "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == "0"
        assert '"ERROR"' not in (cluster.folder / "output.log").read_text()
        cluster.command("toolgate", "audit", "verify").check_returncode()
        cluster.command("toolgate", "audit", "prune", "--before", "1ms").check_returncode()

        # Nothing is left on the pooler's connections for other clients to meet.
        left = "SELECT current_setting('statement_timeout'), (SELECT count(*) FROM pg_listening_channels())"
        assert set(threads.map(lambda _: cluster.sql_at(url, f"{left}, pg_sleep(0.1)"), range(6))) == {"0|0|"}


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (TRANSACTION, "max_prepared_statements"),
        (TRANSACTION | {"server_round_robin": 1, "min_pool_size": 3}, "max_prepared_statements"),
        ({"pool_mode": "statement"}, "statement pooling mode"),
    ],
    ids=["transaction", "transaction-round-robin", "statement"],
)
def test_a_pooler_that_cannot_work_is_refused_at_every_start(cluster, settings, said):
    with start_pgbouncer(cluster, True, max_prepared_statements=0, **settings) as url:
        cluster.variables["TOOLGATE_DATABASE_URL"] = url
        for command in ["migrate", "serve", "serve"]:
            refusal = cluster.command("toolgate", command)
            assert refusal.returncode != 0
            assert said in refusal.stderr
    assert cluster.sql("toolgate", "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == "0"
