"""A gateway under a path of nginx's host, which nginx keeps or strips."""

import json
from collections.abc import Iterator
from contextlib import ExitStack

import pytest

import test_sign_in_grants as grants
from harness.browser import Browser
from harness.clients import Client
from harness.console import Console
from harness.gateway import ADMIN_KEY, MASTER_KEY, Gateway
from harness.nginx import start_nginx
from harness.process import free_ports
from harness.provider import Account, Provider
from harness.replicas import ADMIN, Replica
from harness.sign_in import Person, sign_in_config
from harness.tls import Certificates

LOCATIONS = {
    # As in the manual.
    "kept": """
        location ~ ^(/\\.well-known/oauth-(authorization-server|protected-resource))?/tools(/|$) {
          proxy_pass http://replicas;
        }""",
    # Clients find no metadata outside the path.
    "stripped": "location /tools/ { proxy_pass http://replicas/; }",
}


@pytest.fixture(scope="module", params=list(LOCATIONS))
def sign_in_gateway(
    request: pytest.FixtureRequest,
    tmp_path_factory: pytest.TempPathFactory,
    certificates: Certificates,
    provider: Provider,
    mirror_url: str,
) -> Iterator[Gateway]:
    folder, (public_port, port) = tmp_path_factory.mktemp("path-prefix"), free_ports(2)
    url = f"https://127.0.0.1:{public_port}/tools"
    settings = {"public_url": url, "egress": {"ca_bundle": str(certificates.authority)}}
    servers = [{"name": "mirror", "mcp": {"url": mirror_url}}]
    file = folder / "toolgate.yaml"
    file.write_text(json.dumps(settings | sign_in_config(url, provider, servers)))
    keys = {"TOOLGATE_ADMIN_KEY": ADMIN_KEY, "TOOLGATE_MASTER_KEY": MASTER_KEY}
    with ExitStack() as stack:
        replica = Replica(folder / "gateway", port, file, keys, stack)
        stack.enter_context(start_nginx(folder, certificates, public_port, [port], LOCATIONS[request.param]))
        replica.wait_until_ready()
        replica.direct.wait_for_catalogs()
        yield Gateway(url, stack.enter_context(certificates.http_client(url, ADMIN)), replica.process)


def test_a_client_with_only_the_url_signs_in_and_calls(
    sign_in_gateway: Gateway, client: Client, browser: Browser, account: Account
) -> None:
    person = Person(account, client, browser, f"{sign_in_gateway.url}/mcp")

    report = person.visit(grants.REFLECT)

    assert report["result"]["structuredContent"]["text"] == "hello"
    [consent] = person.consents
    assert person.url in consent.text.split()


@pytest.mark.parametrize("sign_in_gateway", ["stripped"], indirect=True)
def test_a_device_and_the_console_stay_under_the_path(
    sign_in_gateway: Gateway, browser: Browser, account: Account
) -> None:
    url = sign_in_gateway.url
    asked = sign_in_gateway.admin.post(
        "/oauth/device_authorization", data={"client_id": "toolgate-cli"}, headers={"Authorization": ""}
    )
    consent = browser.open(asked.raise_for_status().json()["verification_uri_complete"])
    assert "The device is signed in" in browser.allow(account, consent).text

    console = Console(browser, url)
    assert console.sign_in(account, "/console/catalog/mirror").url == f"{url}/console/catalog/mirror"
    console.click("reflect")
    browser.act("fill", "#input-1", "under the path")
    console.click("Call the tool")
    assert "under the path" in console.wait_for("Result").text
    console.inspect("under-a-path")
    assert console.click("Sign out").url == f"{url}/console/sign-out"
    assert console.go("/me").url.startswith(f"{url}/console/sign-in")
