"""People reach a backend that has its own provider, each under their own account there."""

import time

import pytest

from harness.agent import text_of
from harness.clients import names_in
from harness.mcp_servers import start_wiki
from harness.provider import start_provider
from harness.sign_in import Person, start_sign_in_gateway
from harness.waiting import wait_for

WHOAMI = {"name": "wiki__whoami", "arguments": {}}
ACCEPT = {"elicitation/create": {"action": "accept"}}
TOKEN_SECONDS = 3


# Tests are ordered by client, so with a module's scope these would start again for each.
@pytest.fixture(scope="session")
def wiki_provider(tmp_path_factory, certificates):
    with start_provider(tmp_path_factory.mktemp("wiki-provider"), certificates) as started:
        yield started


@pytest.fixture(scope="session")
def gateway(tmp_path_factory, certificates, provider, wiki_provider):
    folder = tmp_path_factory.mktemp
    with start_wiki(folder("wiki"), certificates, wiki_provider.url) as url:
        servers = [{"name": "wiki", "mcp": {"url": url}, "credential": {"user_oauth": {}}}]
        with start_sign_in_gateway(folder("connections"), certificates, provider, servers) as started:
            yield started


@pytest.fixture
def new_person(gateway, client, browser, provider, wiki_provider):
    """Someone who is signed in and not connected, at a gateway that knows the wiki's tools."""

    def sign_in(name):
        person = Person(
            provider.new_account(name=name, groups=["eng"]), client, browser, f"{gateway.url}/mcp"
        )
        person.visit()
        return person

    # The wiki lists its tools to no stranger, so the first user of a gateway finds only `connect`.
    if not gateway.items("connections"):
        first = sign_in("First User")
        report = first.visit({"name": "wiki__connect", "arguments": {}})
        assert names_in(report) == ["wiki__connect", "read_result"]
        connect(first, link_in(report), wiki_provider.new_account())
        wait_for("the wiki's tools", lambda: names_in(first.visit()) == ["wiki__whoami", "read_result"])
    return sign_in


def link_in(report):
    assert "result" in report, report["error"]
    result = report["result"]
    error = result["_meta"]["toolgate/error"]
    assert (result["isError"], error["kind"]) == (True, "connection_required")
    assert error["link"] in result["content"][0]["text"]
    return error["link"]


def connect(person, link, wiki_account):
    browser = person.browser
    done = browser.log_in(wiki_account, browser.allow(person.account, browser.open(link)))
    assert "Connected to wiki" in done.text
    assert person.account.claims["name"] in done.text


def whoami(person):
    return text_of(person.visit(WHOAMI)["result"])


def test_two_users_each_call_under_their_own_account(gateway, new_person, wiki_provider):
    one, two = new_person("User One"), new_person("User Two")
    account_one, account_two = wiki_provider.new_account(), wiki_provider.new_account()

    connect(one, link_in(one.visit(WHOAMI)), account_one)
    assert whoami(one) == account_one.id
    connect(two, link_in(two.visit(WHOAMI)), account_two)

    assert [whoami(two), whoami(one)] == [account_two.id, account_one.id]
    for person in (one, two):
        [connection] = gateway.items("connections", principal=person.account.principal)
        assert (connection["server"], connection["name"]) == ("wiki", person.account.claims["name"])
        record = gateway.calls_by(person.account.principal)[-1]
        assert (record["server"], record["tool"], record["outcome"]) == ("wiki", "whoami", "ok")


@pytest.mark.parametrize("client", ["typescript2", "python"], indirect=True)
def test_a_call_waits_while_its_elicited_link_is_followed(new_person, wiki_provider):
    person, account = new_person("User One"), wiki_provider.new_account()

    report = person.visit(
        WHOAMI, lambda link: connect(person, link, account), answers=ACCEPT, opens_links=True
    )

    assert [question["params"]["mode"] for question in report["asked"]] == ["url"]
    assert text_of(report["result"]) == account.id


@pytest.mark.parametrize("client", ["typescript1"], indirect=True)
def test_a_session_era_client_gets_the_link_as_a_required_elicitation(new_person, wiki_provider):
    person, account = new_person("User One"), wiki_provider.new_account()

    error = person.visit(WHOAMI, answers=ACCEPT)["error"]
    [question] = error["data"]["elicitations"]
    connect(person, question["url"], account)

    assert (error["code"], question["mode"]) == (-32042, "url")
    assert question["elicitationId"]
    assert whoami(person) == account.id


@pytest.mark.parametrize("client", ["python"], indirect=True)
def test_a_link_opened_by_someone_else_connects_nobody(gateway, new_person, browser):
    caller, other = new_person("User One"), new_person("User Two")
    connections = gateway.items("connections")

    refusal = browser.allow(other.account, browser.open(link_in(caller.visit(WHOAMI))))

    assert refusal.url.startswith(f"{gateway.url}/oauth/callback")
    assert refusal.status == 403
    assert "made for someone else" in refusal.text
    assert gateway.items("connections") == connections
    assert link_in(caller.visit(WHOAMI)) != link_in(other.visit(WHOAMI))


@pytest.mark.parametrize("client", ["python"], indirect=True)
def test_a_connection_outlives_its_access_token(gateway, new_person, wiki_provider):
    person, account = new_person("User One"), wiki_provider.new_account(token_seconds=TOKEN_SECONDS)
    connect(person, link_in(person.visit(WHOAMI)), account)

    time.sleep(TOKEN_SECONDS + 1)

    assert whoami(person) == account.id
    [connection] = gateway.items("connections", principal=person.account.principal)
    assert connection["refreshed_at"]
