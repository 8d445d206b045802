"""A PostgreSQL whose password and certificates change while the gateway runs."""

import shutil
from pathlib import Path

from harness.cluster import call, items, start_cluster
from harness.postgres import set_everywhere, turn_on_tls
from harness.tls import Certificates
from harness.waiting import wait_for


def test_a_new_password_and_new_certificates_need_no_restart(tmp_path: Path) -> None:
    for name in ["old", "new", "keys"]:
        (tmp_path / name).mkdir()
    old, new, keys = Certificates(tmp_path / "old"), Certificates(tmp_path / "new"), tmp_path / "keys"
    for file in [old.authority, old.cert, old.key]:
        shutil.copy(file, keys)
    tls = f"sslmode=verify-full&sslrootcert={keys}/ca.pem&sslcert={keys}/cert.pem&sslkey={keys}/key.pem"

    with start_cluster(tmp_path) as cluster:
        data = Path(cluster.sql("postgres", "SHOW data_directory"))

        def write_url(password: str, database: str = "toolgate") -> None:
            url = f"postgres://toolgate:{password}@127.0.0.1:{cluster.port}/{database}?{tls}"
            (keys / "url").write_text(url)

        def set_password(password: str) -> None:
            assert cluster.sql("postgres", f"ALTER ROLE toolgate PASSWORD '{password}'") == "ALTER ROLE"

        def trust(certificates: Certificates, name: str) -> None:
            turn_on_tls(cluster, certificates)
            (data / name).write_bytes(certificates.authority.read_bytes())
            set_everywhere(cluster, "ssl_ca_file", name)

        rules = ["host all postgres all trust", "hostssl all toolgate all scram-sha-256 clientcert=verify-ca"]
        set_password("marker-1")
        trust(old, "old.pem")
        (data / "pg_hba.conf").write_text("\n".join(rules) + "\n")
        cluster.sql("postgres", "SELECT pg_reload_conf()")
        write_url("marker-1")
        cluster.variables["TOOLGATE_DATABASE_URL"] = ""
        cluster.configure(database_url={"file": str(keys / "url")})

        with cluster.serve("toolgate") as gateway:

            def warnings() -> str:
                return str(items(gateway, "warnings"))

            def end_connections() -> None:
                ours = "FROM pg_stat_activity WHERE usename = 'toolgate'"
                cluster.sql("postgres", f"SELECT pg_terminate_backend(pid, 5000) {ours}")

            def serves_anew(name: str) -> None:
                end_connections()
                wait_for(name, lambda: call(gateway, name) == "ok")

            # The file is ahead of the database.
            write_url("marker-2")
            wait_for("the refusal", lambda: "password authentication failed" in warnings())
            serves_anew("old-password")
            set_password("marker-2")
            wait_for("the new password", lambda: warnings() == "[]")
            serves_anew("new-password")

            # The database is ahead of the file, and the gateway is locked out meanwhile.
            set_password("marker-3")
            end_connections()
            wait_for("the outage", lambda: gateway.get("/readyz").status_code == 503)
            write_url("marker-3")
            wait_for("the recovery", lambda: call(gateway, "recovered") == "ok")

            shutil.copy(new.cert, keys)
            wait_for("half a renewal", lambda: "the database: the new credential is unusable" in warnings())
            serves_anew("old-certificate")
            shutil.copy(new.key, keys)
            shutil.copy(new.authority, keys)
            trust(new, "new.pem")
            wait_for("the renewal", lambda: warnings() == "[]")
            serves_anew("new-certificate")

            write_url("marker-3", "postgres")
            wait_for("the notice", lambda: "`database_url` has changed" in warnings())
            serves_anew("same-database")
        assert "marker-" not in (cluster.folder / "output.log").read_text()
