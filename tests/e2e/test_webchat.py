"""The rasa-webchat widget, in Chromium, against a bundle of the example.

It runs if RASA_WEBCHAT is the path of the widget's `lib/index.js`:

    npm install --prefix /tmp/widget --legacy-peer-deps --ignore-scripts rasa-webchat@1.0.1
    RASA_WEBCHAT=/tmp/widget/node_modules/rasa-webchat/lib/index.js pytest tests/e2e/test_webchat.py
"""

import json
import os

import pytest
from starlette.responses import HTMLResponse

from tests.e2e.test_bundle import install
from tests.support.browser import CHROMIUM, QUIET, expect, playwright
from tests.support.example import EXAMPLE, services
from tests.support.replicas import Replica
from tests.support.servers import Server
from tests.support.user_tokens import KEY, token_for

WIDGET = os.environ.get("RASA_WEBCHAT")
pytestmark = pytest.mark.skipif(not (WIDGET and CHROMIUM), reason="needs RASA_WEBCHAT and chromium")


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return install(EXAMPLE, tmp_path_factory.mktemp("bundle"), "[jwt]")


@pytest.mark.parametrize("signed", [False, True])
def test_the_widget_rents_a_bike(python, tmp_path, signed):
    with (
        services() as url,
        Server(HTMLResponse("<!doctype html><h1>The bike shop</h1>")) as site,
        Replica(
            [python, "-m", "shop", "serve", "--offline", "--cors", site.url],
            tmp_path,
            FLOWC_MCP_SHOP_URL=f"{url}/mcp",
            FLOWC_AGENT_WORKSHOP_URL=f"{url}/workshop",
            **{"FLOWC_JWT_KEY": KEY} if signed else {},
        ) as replica,
        playwright.sync_playwright() as driver,
    ):
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda it: it.abort())
        address = f"{replica.url}?token={token_for('ada')}" if signed else replica.url

        def load():
            page.goto(site.url)
            page.add_script_tag(path=WIDGET)
            page.evaluate(f"WebChat.default({{socketUrl: {json.dumps(address)}}}, null)")

        def write(text):
            expect(page.locator(".rw-new-message")).to_be_enabled()
            page.fill(".rw-new-message", text)
            page.press(".rw-new-message", "Enter")

        load()
        page.click(".rw-launcher")
        write("I want to rent a bike")
        page.locator(".rw-reply", has_text="Mountain").click()
        expect(page.get_by_text("For how many days?")).to_be_visible()
        load()  # the conversation outlives its socket
        write("2")
        yes = page.locator(".rw-reply", has_text="Yes")
        expect(yes).to_be_visible()
        page.screenshot(path=tmp_path / "webchat.png")
        yes.click()
        expect(page.get_by_text("is reserved")).to_be_visible()
        browser.close()
    assert [entry for entry in replica.log if entry["level"] == "error"] == []
