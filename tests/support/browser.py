"""Headless Chromium, as installed. Given both programs' paths, Selenium neither downloads nor reports anything."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver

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
