"""The guides that set something up, each followed from its own text."""

import base64
import json
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
import pytest
import yaml

from harness import Json, setting
from harness.agent import text_of
from harness.browser import Browser
from harness.chart import Release
from harness.clients import Client, names_in, start_client
from harness.cluster import start_cluster
from harness.container import REPOSITORY, Network, output
from harness.gateway import ADMIN_KEY
from harness.manual import Reader, follow
from harness.nginx import start_nginx
from harness.postgres import turn_on_tls
from harness.process import Process, free_ports, set_log_aside, spawn
from harness.provider import Account, Provider
from harness.sign_in import Person
from harness.tls import Certificates

BILLING_TOKEN = "the-billing-token"
INVOICE = {"id": "INV-7", "amount": 4200, "status": "paid"}
GET_INVOICE = {"name": "billing__getInvoice", "arguments": {"id": "INV-7"}}


class Billing(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        is_allowed = self.headers["Authorization"] == f"Bearer {BILLING_TOKEN}"
        reply = {"/invoices/INV-7": INVOICE, "/balance": {"unpaid": 1300}}[self.path] if is_allowed else {}
        self.send_response(200 if is_allowed else 401)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply, separators=(",", ":")).encode())


@pytest.fixture
def billing_url() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Billing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def mcp_client(tmp_path: Path, certificates: Certificates) -> Iterator[Client]:
    (folder := tmp_path / "client").mkdir()
    with start_client("typescript2", folder, certificates) as started:
        yield started


@pytest.fixture
def home(tmp_path: Path) -> Path:
    """Where the reader's shell starts."""
    (folder := tmp_path / "home").mkdir()
    return folder


class Service(ExitStack):
    """The gateway that a guide tells its reader to restart, on the reader's `toolgate.yaml`."""

    process: Process

    def __init__(self, home: Path, port: int, env: dict[str, str]) -> None:
        super().__init__()
        self.home, self.port, self.env = home, port, env

    def restart(self, _: Reader) -> None:
        self.close()
        set_log_aside(self.home)
        self.process = self.enter_context(spawn([setting("TOOLGATE_BIN"), "serve"], self.home, self.env))
        self.process.wait_for_port(self.port)


def text_in(page: str, pattern: str) -> str:
    [found] = re.findall(pattern, (REPOSITORY / page).read_text())
    return str(found)


def register(provider: Provider, url: str) -> Json:
    """As the first step of the sign-in guide says."""
    path = text_in("docs/guides/company-sign-in.md", r"Redirect URI \| `https://tools.example.com(\S+)`")
    return provider.register(redirect_uris=[url + path], grant_types=["authorization_code", "refresh_token"])


def sign_in(reader: Reader, browser: Browser, account: Account) -> None:
    browser.allow(account, browser.open(reader.wait_for_output(r"\n(https://\S+)\n")[1]))


def printed_server(reader: Reader) -> Json:
    """What the page's `toolgate connect` has just printed."""
    text = reader.output()
    configuration, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
    return dict(configuration["mcpServers"]["toolgate"])


def test_company_sign_in(tmp_path, home, certificates, provider, browser, mcp_client, billing_url):
    page = "docs/guides/company-sign-in.md"
    [port] = free_ports(1)
    url = f"https://127.0.0.1:{port}"
    application = register(provider, url)
    account = provider.new_account(name="User One", email="user1@example.com", groups=["platform", "support"])
    billing = {
        "name": "billing",
        "rest": {"openapi": str(REPOSITORY / "examples/billing.yaml"), "base_url": billing_url},
        "credential": {"bearer": BILLING_TOKEN},
    }
    settings = {
        "listen": f"127.0.0.1:{port}",
        "public_url": url,
        "tls": {"cert": str(certificates.cert), "key": str(certificates.key)},
        "egress": {"ca_bundle": str(certificates.authority)},
        "servers": [billing],
    }
    (file := home / "toolgate.yaml").write_text(yaml.safe_dump(settings))
    service = Service(home, port, {"CORP_SECRET": application["client_secret"]})
    warning = text_in(page, r"log does not say `(.+?)`")

    def ask_for_refresh_tokens(_):
        assert warning in service.process.log()
        remedy = text_in(page, r"`(parameters: .+?)`")
        file.write_text(file.read_text().replace("login:\n", f"login:\n      {remedy}\n"))

    def use_a_client(reader):
        report = Person(account, mcp_client, browser, printed_server(reader)["url"]).visit(GET_INVOICE)
        assert json.loads(text_of(report["result"])) == INVOICE
        assert "billing__createRefund" not in names_in(report)
        assert warning not in service.process.log()

    hooks = {
        "restart": service.restart,
        "sign-in": lambda reader: sign_in(reader, browser, account),
        "ask-for-refresh-tokens": ask_for_refresh_tokens,
        "use-a-client": use_a_client,
    }
    replace = {
        "https://tools.example.com": url,
        "https://login.example.com": provider.url,
        "CLIENT-ID": application["client_id"],
    }
    env = {"TOOLGATE_CA_BUNDLE": str(certificates.authority), "BROWSER": "true"}
    with service, follow(page, tmp_path, replace=replace, hooks=hooks, env=env) as reader:
        assert "invoice-readers" in reader.run("toolgate roles list"), (
            "the admin's login outlasts the first key"
        )


def test_publishing_an_api(tmp_path, home, mcp_client, billing_url):
    [port] = free_ports(1)
    (home / "toolgate.yaml").write_text(f"listen: 127.0.0.1:{port}\n")
    service = Service(home, port, {"TOOLGATE_ADMIN_KEY": ADMIN_KEY, "BILLING_TOKEN": BILLING_TOKEN})

    def restart(reader):
        service.restart(reader)
        reader.run(f"echo {ADMIN_KEY} | toolgate login http://127.0.0.1:{port} --with-token")

    def copy_the_digest(reader):
        reader.run("DIGEST=" + reader.wait_for_output(r"--digest (\w+)")[1])

    def use_a_client(reader):
        key = reader.run("echo $AGENT_KEY").strip()
        report = mcp_client.visit(printed_server(reader)["url"], key, GET_INVOICE)
        assert json.loads(text_of(report["result"])) == INVOICE
        assert [name for name in names_in(report) if "billing" in name] == [GET_INVOICE["name"]]

    hooks = {"restart": restart, "copy-the-digest": copy_the_digest, "use-a-client": use_a_client}
    replace = {"https://billing.internal": billing_url, "billing.internal": "127.0.0.1"}
    page = "docs/guides/publishing-an-api.md"
    with service, follow(page, tmp_path, replace=replace, hooks=hooks) as reader:
        assert reader.run("toolgate servers history billing").count("voidInvoice") == 2


def operator_kind(kind: str) -> Json:
    """A stand-in for one of the Prometheus Operator's definitions, which takes any fields."""
    plural, group = f"{kind.lower()}s", "monitoring.coreos.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def installed_by(reader: Reader) -> tuple[Release, dict[str, dict[str, str]]]:
    """The release and the Secrets, as the API server has them."""
    documents = yaml.safe_load_all(reader.run("helm get hooks toolgate; helm get manifest toolgate"))
    secrets = json.loads(reader.run("kubectl get secrets --output=json"))["items"]
    return Release([document for document in documents if document]), {
        secret["metadata"]["name"]: {k: base64.b64decode(v).decode() for k, v in secret["data"].items()}
        for secret in secrets
    }


@contextmanager
def start_database(folder: Path, certificates: Certificates) -> Iterator[str]:
    """As a managed service is: it has TLS, and its admin is no superuser. Gives its address."""
    with start_cluster(folder) as cluster:
        turn_on_tls(cluster, certificates)
        assert cluster.sql("postgres", "DROP DATABASE toolgate") == "DROP DATABASE"
        assert cluster.sql("postgres", "CREATE ROLE admin LOGIN CREATEROLE CREATEDB") == "CREATE ROLE"
        yield f"127.0.0.1:{cluster.port}"


def test_kubernetes(tmp_path, home, kubernetes, certificates, provider, browser):
    """No pod runs: the containers are processes, and two nginx stand for the ingress controllers."""
    for kind in ["ServiceMonitor", "PrometheusRule"]:
        output(kubernetes.run("kubectl", "create", "--filename=-", stdin=operator_kind(kind)))
    for folder in ["helm", "deploy"]:
        shutil.copytree(REPOSITORY / folder, home / folder)
    given = {"db-ca.pem": certificates.authority, "tls.crt": certificates.cert, "tls.key": certificates.key}
    # A copy, since the page changes the current namespace.
    for name, source in (given | {"kubeconfig": kubernetes.folder / "kubeconfig"}).items():
        shutil.copy(source, home / name)

    public, admin = free_ports(2)
    network = Network(tmp_path, {"tools.example.com": public, "tools-admin.example.com": admin})
    application = register(provider, f"https://127.0.0.1:{public}")
    account = provider.new_account(name="User One", email="user1@example.com", groups=["platform"])
    running = ExitStack()

    def run_the_pods(reader):
        release, secrets = installed_by(reader)
        output(kubernetes.admit(list(release.pods().values())))
        assert "`toolgate_serving` may serve" in output(network.run(release.container("migration", secrets)))
        gateway = release.container("gateway", secrets)
        # The provider's certificate is from the same private authority as the database's.
        gateway.env["TOOLGATE_EGRESS_CA_BUNDLE"] = gateway.env["PGSSLROOTCERT"]
        gateway.env["TOOLGATE_SHUTDOWN_DELAY"] = "1ms"
        running.enter_context(network.start(gateway, 8080)).wait_for_log('"message":"listening"')
        for port, inner in [(public, 8080), (admin, 8081)]:
            (folder := tmp_path / f"ingress-{inner}").mkdir()
            running.enter_context(start_nginx(folder, certificates, port, [network.ports[inner]]))

    with running:
        database = running.enter_context(start_database(tmp_path, certificates))
        hooks = {"run-the-pods": run_the_pods, "sign-in": lambda r: sign_in(r, browser, account)}
        replace = {
            # With no nodes, neither the job nor the pods would ever end the wait.
            "--wait": "--no-hooks",
            # An Ingress needs a DNS name, so the values keep theirs until the gateway starts.
            "TOOLGATE_URL=https://tools.example.com": f"TOOLGATE_URL=https://127.0.0.1:{public}",
            "db.example.com": database,
            "https://login.example.com": provider.url,
            "CLIENT-ID": application["client_id"],
        }
        env = dict.fromkeys(["TOOLGATE_CA_BUNDLE", "CURL_CA_BUNDLE"], str(certificates.authority)) | {
            "KUBECONFIG": str(home / "kubeconfig"),
            "POSTGRES_URL": f"postgres://admin@{database}/postgres",
            "CORP_SECRET": application["client_secret"],
            "BROWSER": "true",
        }
        with follow("docs/guides/kubernetes.md", tmp_path, replace=replace, hooks=hooks, env=env) as reader:
            release, secrets = installed_by(reader)
            rules = json.loads(reader.run("kubectl get prometheusrule/toolgate --output=json"))
            # The restore is a test of the stored master key only if another key fails it.
            another = "TOOLGATE_DATABASE_URL=$OWNER_URL TOOLGATE_MASTER_KEY=$(openssl rand -base64 32)"
            assert "master key" in reader.run(f"! {another} toolgate audit verify")

        assert rules["spec"] == yaml.safe_load((REPOSITORY / "deploy/prometheus/alerts.yml").read_text())
        assert (
            rules["metadata"]["labels"].items() <= release.one("ServiceMonitor")["metadata"]["labels"].items()
        )
        metrics = httpx2.get(f"http://{network.address(9090)}/metrics", trust_env=False).text
        assert re.search(r"(?m)^toolgate_ready\S* 1$", metrics)
        assert release.one("CronJob")["metadata"]["name"] == "toolgate-retention"
        output(network.run(release.container("retention", secrets)))
