"""Headless Chromium, as installed. Given both programs' paths, Selenium neither downloads nor reports anything."""

import os
import shutil
from base64 import b64decode
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from harness.processes import eventually
from tests.support.postgres import require

_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # there is no internet, wherever the tests run
    "--hide-scrollbars",  # as on a phone; otherwise they cut the edge off a screenshot
    "--window-size=1200,900",
)


@contextmanager
def chromium(profile):
    os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
    options = webdriver.ChromeOptions()
    options.binary_location = require(shutil.which("chromium"), "Chromium")
    for flag in (*_FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = webdriver.ChromeService(require(shutil.which("chromedriver"), "ChromeDriver"))
    with webdriver.Chrome(options, driver) as browser:
        yield browser


def complaints(browser):
    """Errors since the last call. Whatever the page's policy blocks is among them, as is any failed request."""
    return [entry["message"] for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]


def fetched(browser):
    return browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent.trim())"
    return [" ".join(text.split()) for text in browser.execute_script(script, selector)]


def look(browser, width, dark=False):
    """As on a screen of this many pixels across."""
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})


def fits(browser):
    return browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def screenshot(browser, path):
    """Of the whole page."""
    size = browser.execute_cdp_cmd("Page.getLayoutMetrics", {})["cssContentSize"]
    asked = {"captureBeyondViewport": True, "clip": size | {"scale": 1}}
    path.write_bytes(b64decode(browser.execute_cdp_cmd("Page.captureScreenshot", asked)["data"]))


def press(browser, text):
    """Follow the link, or press the button, whose text begins so, by keyboard. Waits for the next page."""
    script = """return [...document.querySelectorAll('main :is(a, button), header :is(a, button)')]
        .filter(each => each.checkVisibility() && each.textContent.trim().startsWith(arguments[0]))
        .sort((one, other) => !one.closest('main') - !other.closest('main'))[0]"""
    element = eventually(lambda: browser.execute_script(script, text), what=f"a link or button {text!r}")
    browser.execute_script("window.left = true")
    element.send_keys(Keys.ENTER)
    arrived = "return !window.left && document.readyState === 'complete'"
    eventually(lambda: browser.execute_script(arrived), what=f"the page after {text!r}")


def fill(browser, **values):
    """Set fields by name: a text, a path for a file, an option's value, or the values of the boxes to tick."""
    for name, value in values.items():
        fields = browser.find_elements(By.NAME, name)
        if fields[0].tag_name == "select":
            Select(fields[0]).select_by_value(value)
        elif (kind := fields[0].get_attribute("type")) in ("checkbox", "radio"):
            wanted = [value] if isinstance(value, str) else value
            for box in fields:
                on = box.get_attribute("value") in wanted
                if on != box.is_selected() and (on or kind == "checkbox"):
                    box.send_keys(Keys.SPACE)
        else:
            if kind != "file":
                fields[0].clear()
            fields[0].send_keys(str(value))


def download(browser, text, folder):
    """The file that the link with this text gives."""
    folder.mkdir()
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})
    browser.find_element(By.PARTIAL_LINK_TEXT, text).send_keys(Keys.ENTER)
    return eventually(lambda: [*folder.glob("*.csv"), *folder.glob("*.parquet")], what="the download")[0]
