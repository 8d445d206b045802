"""The ways to a token that no official client takes by itself."""

from urllib.parse import parse_qs, urlencode, urlsplit

import pytest

from harness.clients import ClientError
from harness.waiting import wait_for

REFLECT = {"name": "mirror__reflect", "arguments": {"text": "hello"}}
DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"


@pytest.fixture
def http(sign_in_gateway, certificates):
    with certificates.http_client(sign_in_gateway.url) as http:
        yield http


@pytest.mark.parametrize("client", ["typescript2"], indirect=True)
def test_a_device_is_signed_in_from_a_browser(sign_in_gateway, http, client, browser, account):
    metadata = http.get("/.well-known/oauth-authorization-server").raise_for_status().json()
    wanted = {"client_name": "Terminal", "grant_types": [DEVICE_GRANT], "token_endpoint_auth_method": "none"}
    client_id = (
        http.post(metadata["registration_endpoint"], json=wanted).raise_for_status().json()["client_id"]
    )
    asked = http.post(metadata["device_authorization_endpoint"], data={"client_id": client_id})
    device = asked.raise_for_status().json()
    poll = {"grant_type": DEVICE_GRANT, "device_code": device["device_code"], "client_id": client_id}
    assert http.post(metadata["token_endpoint"], data=poll).json()["error"] == "authorization_pending"

    entry = browser.open(device["verification_uri"])
    browser.fill("user_code", device["user_code"])
    consent = browser.press("Continue", entry)
    done = browser.allow(account, consent)
    token = wait_for(
        "the device's token",
        lambda: http.post(metadata["token_endpoint"], data=poll).json().get("access_token"),
    )
    report = client.visit(f"{sign_in_gateway.url}/mcp", token, REFLECT)

    assert f"The device that shows {device['user_code']}" in consent.text
    assert "The device is signed in" in done.text
    assert report["result"]["structuredContent"]["text"] == "hello"
    [record] = sign_in_gateway.calls_by(account.principal)
    assert (record["email"], record["client"]) == ("user1@example.com", client_id)


@pytest.mark.parametrize("client", ["typescript2"], indirect=True)
def test_the_providers_opaque_token_is_introspected(sign_in_gateway, client, browser, provider, account):
    url = f"{sign_in_gateway.url}/mcp"
    # The code is read from the address bar, so any page will do.
    landing_url = f"{provider.url}/landing"
    application = provider.register(redirect_uris=[landing_url], token_format="opaque")

    def token_for(resource):
        request = {"client_id": application["client_id"], "redirect_uri": landing_url, "resource": resource}
        query = urlencode(request | {"response_type": "code", "scope": "use"})
        landing = browser.log_in(account, browser.open(f"{provider.url}/auth?{query}"))
        [code] = parse_qs(urlsplit(landing.url).query)["code"]
        granted = provider.http.post(
            "/token",
            auth=(application["client_id"], application["client_secret"]),
            data=request | {"grant_type": "authorization_code", "code": code},
        )
        return granted.raise_for_status().json()["access_token"]

    token, foreign_token = token_for(url), token_for("urn:example:another-service")

    assert "." not in token
    assert client.visit(url, token, REFLECT)["result"]["structuredContent"]["text"] == "hello"
    with pytest.raises(ClientError, match="401"):
        client.visit(url, foreign_token, REFLECT)
    [record] = sign_in_gateway.calls_by(account.principal)
    assert (record["groups"], record["client"]) == (["group:corp/eng"], application["client_id"])
