"""The official conformance suite's scenarios for an authorization server pass against the gateway."""

import pytest

from harness.conformance import read_checks, run_authorization
from harness.process import free_ports


@pytest.fixture(scope="module")
def reports(tmp_path_factory, certificates, sign_in_gateway, provider, browser):
    folder, url, [port] = tmp_path_factory.mktemp("authorization"), sign_in_gateway.url, free_ports(1)
    wanted = {"redirect_uris": [f"http://127.0.0.1:{port}/callback"], "token_endpoint_auth_method": "none"}
    with certificates.http_client(url) as http:
        client_id = http.post("/oauth/register", json=wanted).raise_for_status().json()["client_id"]
    account = provider.new_account(groups=["eng"])
    options = ["--url", url, "--client-id", client_id, "--resource", f"{url}/mcp", "--port", str(port)]
    run_authorization(folder, certificates, options, lambda link: browser.allow(account, browser.open(link)))
    return folder


@pytest.mark.parametrize("scenario", ["authorization-server-metadata-endpoint", "authorization-code-grant"])
def test_authorization(reports, scenario):
    checks = read_checks(reports, scenario, "authorization-server")

    assert [str(check) for check in checks if check.is_fault] == [], f"Reports are in {reports}"
