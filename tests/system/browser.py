"""Drives the HTML report in headless Chromium, from a file."""

import contextlib
import os
import shutil
from pathlib import Path
from urllib.parse import urlencode

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import wait_until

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
        self.script("window.drawn = location.hash; addEventListener('hashchange', () => drawn = location.hash)")

    def script(self, body, *arguments):
        return self.driver.execute_script(body, *arguments)

    def wait_for_view(self):
        """A change of address redraws the page a moment later."""
        wait_until(lambda: self.script("return drawn === location.hash"), "the view to be drawn")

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
