import pytest


@pytest.fixture(scope="module")
def browser():
    from tests.support.browser import CHROMIUM, QUIET, playwright

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a page that must log no error, and ask nothing of any other address."""
    mishaps = []

    def visit(url):
        page = context.new_page()
        page.on("pageerror", lambda error: mishaps.append(error))
        page.on("console", lambda m: "Failed to load" in m.text or mishaps.append(m.text))
        page.on("request", lambda r: r.url.startswith(url) or mishaps.append(r.url))
        page.on("response", lambda r: r.status < 500 or mishaps.append(r))
        page.goto(url)
        page.locator("#chart .start").wait_for()
        return page

    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        yield visit
    assert not mishaps
