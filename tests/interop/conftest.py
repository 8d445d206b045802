"""One deployment for the whole run, and a new caller for each test."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from console_rig import Company, start_company
from harness import PEER_SOURCES, Json
from harness.agent import Agent
from harness.browser import Browser, start_browser
from harness.clients import REVISIONS, Client, start_client
from harness.fleet import Fleet, start_fleet
from harness.gateway import Gateway, start_gateway
from harness.gitea import Gitea, start_gitea
from harness.kubernetes import Kubernetes, start_kubernetes
from harness.mcp_servers import start_everything, start_mirror
from harness.otlp import Receiver, start_receiver
from harness.provider import ISSUER_NAME, Account, Caller, Provider, start_provider
from harness.sign_in import start_sign_in_gateway
from harness.tls import Certificates

# These take minutes each. Begun last, they would leave the other workers idle.
SLOW_FILES = ("test_api_description", "test_console", "test_manual", "test_replicas", "test_conformance")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items.sort(key=lambda item: not item.path.name.startswith(SLOW_FILES))


@pytest.fixture(scope="session")
def certificates(tmp_path_factory: pytest.TempPathFactory) -> Certificates:
    return Certificates(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="session")
def provider(tmp_path_factory: pytest.TempPathFactory, certificates: Certificates) -> Iterator[Provider]:
    with start_provider(tmp_path_factory.mktemp("provider"), certificates) as started:
        yield started


@pytest.fixture(scope="session")
def receiver(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Receiver]:
    with start_receiver(tmp_path_factory.mktemp("receiver")) as started:
        yield started


@pytest.fixture(scope="session")
def gitea(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Gitea]:
    with start_gitea(tmp_path_factory.mktemp("gitea")) as started:
        yield started


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory: pytest.TempPathFactory, certificates: Certificates) -> Iterator[Kubernetes]:
    with start_kubernetes(tmp_path_factory.mktemp("kubernetes"), certificates) as started:
        yield started


@pytest.fixture(scope="session")
def everything_url(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    with start_everything(tmp_path_factory.mktemp("everything")) as url:
        yield url


@pytest.fixture(scope="session")
def mirror_url(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    with start_mirror(tmp_path_factory.mktemp("mirror")) as url:
        yield url


@pytest.fixture(scope="session")
def config(provider: Provider, gitea: Gitea, everything_url: str, mirror_url: str) -> Json:
    return {
        "issuers": [{"name": ISSUER_NAME, "url": provider.url}],
        "servers": [
            {"name": "everything", "mcp": {"url": everything_url}},
            {"name": "mirror", "mcp": {"url": mirror_url}},
            {
                "name": "gitea",
                "rest": {"openapi": str(PEER_SOURCES / "gitea.yaml"), "base_url": gitea.api_url},
                "credential": {"bearer": gitea.token},
            },
        ],
        "roles": [
            {
                "name": "developer",
                "members": [f"group:{ISSUER_NAME}/eng"],
                "rules": [
                    {"allow": ["everything/*", "mirror/*", "gitea/*"]},
                    {"deny": ["everything/get-env", "gitea/delete*"]},
                ],
            }
        ],
        "profiles": [{"name": "reveal", "discovery": "reveal"}],
    }


@pytest.fixture(scope="session")
def gateway(
    tmp_path_factory: pytest.TempPathFactory, certificates: Certificates, config: Json, receiver: Receiver
) -> Iterator[Gateway]:
    folder = tmp_path_factory.mktemp("gateway")
    with start_gateway(folder, certificates, config, receiver.exporter_settings()) as started:
        yield started


@pytest.fixture(scope="session", params=list(REVISIONS))
def client(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory, certificates: Certificates
) -> Iterator[Client]:
    with start_client(request.param, tmp_path_factory.mktemp(f"{request.param}-"), certificates) as started:
        yield started


@pytest.fixture
def developer(provider: Provider, gateway: Gateway) -> Caller:
    return provider.new_caller(f"{gateway.url}/mcp", groups=["eng"])


@pytest.fixture(params=["merged", "single"])
def agent(request: pytest.FixtureRequest, gateway: Gateway, client: Client, developer: Caller) -> Agent:
    """A test that takes this runs with every client, on /mcp and on /mcp/servers/{name}."""
    return Agent(gateway, client, developer, merged=request.param == "merged")


@pytest.fixture
def merged_agent(gateway: Gateway, client: Client, developer: Caller) -> Agent:
    """Every client, on /mcp and its profiles."""
    return Agent(gateway, client, developer, merged=True)


@pytest.fixture(scope="session")
def fleet(
    tmp_path_factory: pytest.TempPathFactory,
    certificates: Certificates,
    provider: Provider,
    everything_url: str,
) -> Iterator[Fleet]:
    with start_fleet(tmp_path_factory.mktemp, certificates, provider, everything_url) as started:
        yield started


@pytest.fixture(scope="session")
def fleet_agent(fleet: Fleet, provider: Provider, client: Client) -> Agent:
    """Every client, on /mcp. Each keeps one principal, since a new one would start its own processes."""
    caller = provider.new_caller(f"{fleet.gateway.url}/mcp", groups=["eng"])
    return Agent(fleet.gateway, client, caller, merged=True)


@pytest.fixture(scope="session")
def browser(tmp_path_factory: pytest.TempPathFactory, certificates: Certificates) -> Iterator[Browser]:
    with start_browser(tmp_path_factory.mktemp("browser"), certificates) as started:
        yield started


@pytest.fixture(scope="session")
def sign_in_gateway(
    tmp_path_factory: pytest.TempPathFactory, certificates: Certificates, provider: Provider, mirror_url: str
) -> Iterator[Gateway]:
    servers: list[Json] = [{"name": "mirror", "mcp": {"url": mirror_url}}]
    with start_sign_in_gateway(
        tmp_path_factory.mktemp("sign-in"), certificates, provider, servers
    ) as started:
        yield started


@pytest.fixture
def company_settings() -> Json:
    """For the operator's file of `company`. A module or a test may have its own."""
    return {}


@pytest.fixture(params=["sqlite", "postgres"])
def company(
    request: pytest.FixtureRequest,
    tmp_path: Path,
    certificates: Certificates,
    provider: Provider,
    browser: Browser,
    company_settings: Json,
) -> Iterator[Company]:
    """A new deployment for each test: one replica on SQLite, or two on PostgreSQL behind one address."""
    with start_company(tmp_path, certificates, provider, browser, request.param, company_settings) as started:
        yield started


@pytest.fixture
def account(provider: Provider) -> Account:
    return provider.new_account(name="User One", email="user1@example.com", groups=["eng"])


@pytest.fixture
def repository(gitea: Gitea) -> dict[str, str]:
    return gitea.new_repository()
