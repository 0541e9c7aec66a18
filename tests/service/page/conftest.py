import shutil
import socket
import threading
from functools import cache
from urllib.parse import quote

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from cariesight.service.app import create_app
from cariesight.service.settings import Settings
from tests.service.page.driving import TOKEN, Tab
from tests.service.page.scripted import ScriptedWorkers

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# Not for the session: Playwright keeps an event loop running, which other tests cannot share.
@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (path := next(found, None)):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def address():
    app = create_app(Settings(token=TOKEN))
    app.state.workers = ScriptedWorkers()
    server = uvicorn.Server(uvicorn.Config(app, ws="none", log_config=None, access_log=False))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def profile(browser):
    """A desktop's or a phone's. Each opens a browser window, which costs more than a test."""

    @cache
    def opened(phone):
        viewport = {"width": 390 if phone else 1100, "height": 700}
        context = browser.new_context(viewport=viewport, has_touch=phone, is_mobile=phone)
        return context, context.new_cdp_session(context.new_page())

    return opened


@pytest.fixture
def visit(profile, address):
    """Opens a tab. No script may fail, or break the content security policy."""
    used, faults = [], []

    def open_tab(*, phone=False, script="", token=TOKEN):
        context, tools = profile(phone)
        page = context.new_page()
        used.append((page, tools))
        page.on("pageerror", lambda fault: faults.append(fault))
        page.on("console", lambda said: "Security" in said.text and faults.append(said.text))
        page.add_init_script(script)
        page.goto(f"{address}#token={quote(token, safe='')}")
        return Tab(page)

    yield open_tab
    for page, tools in used:
        page.close()
        site = {"origin": address.rstrip("/"), "storageTypes": "indexeddb"}
        tools.send("Storage.clearDataForOrigin", site)
    assert not faults
