"""Chromium, and the steps that a person takes in it.

The driver reads lines of `{tab, beside, fresh, method, args}`, calls that method of Playwright's page or of
its own `extras`, and prints the `{url, status, text}` of the page that it arrives at with the method's
`value`, or `{failure}`. `fresh` opens the tab anew, with no cookies but those of the tab `beside`.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Json, installed
from harness.driver import Driver, start_driver
from harness.provider import ISSUER_NAME, Account
from harness.tls import Certificates


@dataclass
class Page:
    url: str
    status: int
    text: str
    value: Any = None


@dataclass
class Browser:
    driver: Driver
    tab: str = "first"
    beside: str | None = None

    def act(self, method: str, *args: object, fresh: bool = False) -> Page:
        where: Json = {"tab": self.tab, "beside": self.beside, "fresh": fresh}
        self.driver.send(where | {"method": method, "args": args})
        answer = self.driver.receive()
        if "failure" in answer:
            raise RuntimeError(answer["failure"])
        return Page(**answer)

    def open(self, url: str) -> Page:
        """As someone who is logged in nowhere."""
        return self.act("goto", url, fresh=True)

    def fill(self, field: str, value: str) -> None:
        self.act("fill", f"input[name={field}]", value)

    def press(self, button: str, on: Page) -> Page:
        assert button in on.text, on
        return self.act("click", f"button:text-is('{button}')")

    def log_in(self, account: Account, login: Page) -> Page:
        """Goes through the login and consent pages of `oidc-provider`."""
        assert login.url.startswith(f"{account.issuer}/interaction/"), login
        self.fill("login", account.id)
        self.fill("password", "any")
        return self.press("Continue", self.press("Sign-in", login))

    def allow(self, account: Account, consent: Page) -> Page:
        """Agrees on the gateway's consent page, and logs in at the company's provider."""
        return self.log_in(account, self.press(f"Allow, and sign in at {ISSUER_NAME}", consent))


@contextmanager
def start_browser(folder: Path, certificates: Certificates) -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    if not chromium:
        raise RuntimeError("no `chromium` on PATH; install Debian's package of that name")
    with start_driver(
        ["node", installed("js/browser.js"), chromium, certificates.cert], folder, {}
    ) as driver:
        yield Browser(driver)
