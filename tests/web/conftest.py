import json
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from agentvault import Memory
from tests.making import COMMAND, configure, repository

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        env = {"HOME": str(tmp_path_factory.mktemp("browser"))}
        browser = playwright.chromium.launch(executable_path=CHROMIUM, env=env)
        yield browser
        browser.close()


@pytest.fixture
def shop(home, monkeypatch):
    configure('[search]\nmodel = ""')
    monkeypatch.chdir(folder := repository(home / "shop"))
    return folder


@pytest.fixture
def memory(shop):
    return Memory()


@pytest.fixture
def start():
    """Runs a command that serves the viewer, and returns its address."""
    processes = []

    def start(*arguments):
        command = [*COMMAND, *arguments, "--no-open", "--port", "0", "--json"]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE))
        return json.loads(processes[-1].stdout.readline())["url"]

    yield start
    for process in processes:
        with process:
            process.terminate()


@pytest.fixture
def visit(browser, start):
    """Opens the viewer. No page may raise an error, break the policy or ask another host for anything."""
    context, faults = browser.new_context(), []

    def visit(*arguments):
        address = start(*arguments or ["ui"])
        page, host = context.new_page(), urlsplit(address).netloc
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on(
            "request", lambda request: urlsplit(request.url).netloc != host and faults.append(request.url)
        )
        page.goto(address)
        page.home = f"http://{host}"
        return page

    yield visit
    context.close()
    assert faults == []
