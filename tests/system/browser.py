"""Drives the HTML report in headless Chromium or Firefox, from a file."""

import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import connect, scratch_folder, spawn, wait_until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ^NOTFOUND"]


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def emulate(self, width=1280, height=900, theme="light"):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                    {"features": [{"name": "prefers-color-scheme", "value": theme}]})

    def open(self, path, **settings):
        """Loads the page afresh. `settings` go in its address, as view="flame" does."""
        self.driver.get("about:blank")
        self.driver.get(f"{Path(path).absolute().as_uri()}#{urlencode(settings)}")

    def script(self, body, *arguments):
        return self.driver.execute_script(body, *arguments)

    def wait_for_view(self):
        """A change of address redraws the page a moment later."""
        wait_until(lambda: self.script("return document.body.dataset.drawn === location.hash"), "the view to be drawn")

    def find(self, selector, text=""):
        """The first element that matches and holds the text."""
        element = self.script("return [...document.querySelectorAll(arguments[0])]"
                              ".find(element => element.textContent.includes(arguments[1]))", selector, text)
        assert element, f"no {selector} holds {text!r}"
        return element

    def texts(self, selector):
        return self.script("return [...document.querySelectorAll(arguments[0])].map(element => element.textContent)",
                           selector)

    def text(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector).get_property("textContent")

    def click(self, selector, text=""):
        self.find(selector, text).click()
        self.wait_for_view()

    def press(self, *keys):
        """Types at whatever has the focus."""
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()
        self.wait_for_view()

    def back(self):
        before = self.driver.current_url
        self.driver.back()
        wait_until(lambda: self.driver.current_url != before, "the address to go back")
        self.wait_for_view()

    def reload(self):
        self.driver.refresh()

    def complaints(self):
        """Script errors and refused loads since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):  # as root it starts in no other way
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield Browser(driver)


class Firefox:
    """Speaks Marionette, Firefox's own protocol, because Debian has no geckodriver for Selenium to use."""

    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self.receive()
        self.ask("NewSession")
        self.ask("SetWindowRect", width=1280, height=900)

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or pytest.fail("Firefox hung up"), b":"))
        return json.loads(self.stream.read(int(length)))

    def ask(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return (result or {}).get("value")

    def script(self, body, *arguments):
        return self.ask("ExecuteScript", script=body, args=arguments)

    def open(self, path):
        self.ask("Navigate", url=Path(path).absolute().as_uri())

    def element(self, selector, text=""):
        identifier, = self.find(selector, text).values()
        return identifier

    def click(self, selector, text=""):
        self.ask("ElementClick", id=self.element(selector, text))
        self.wait_for_view()

    def type_in(self, selector, text):
        self.ask("ElementSendKeys", id=self.element(selector), text=text)

    def back(self):
        self.ask("Back")
        self.wait_for_view()

    find, texts, wait_for_view = Browser.find, Browser.texts, Browser.wait_for_view


@contextlib.contextmanager
def firefox():
    with scratch_folder() as profile:
        # It chooses its port, and looks up no name, so that it reaches for nothing outside.
        settings = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0,
                    "network.captive-portal-service.enabled": False, "network.connectivity-service.enabled": False}
        (profile / "user.js").write_text("".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
                                                 for name, value in settings.items()))
        port_file = profile / "MarionetteActivePort"
        with spawn("firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile,
                   env=os.environ | {"HOME": str(profile)}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
            port = wait_until(lambda: port_file.exists() and port_file.read_text(), "Firefox to listen")
            with connect(int(port)) as connection:
                yield Firefox(connection)
