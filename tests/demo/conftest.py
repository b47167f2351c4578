"""One demo and one browser for a file of tests, and a new tab for each test."""

from urllib.parse import urlencode

import pytest
from playwright.async_api import expect

from fanfold import AsyncClient
from scripts.screenshot import chromium, running_demo

# A limit only stops a hang, so it leaves room for a busy machine.
PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)
_SETTINGS = {
    # News comes sooner.
    "FANFOLD_OUTBOX_CACHE_SECONDS": "0.02",
    "FANFOLD_WATCH_SECONDS": "0.05",
    # A busy machine does not lead to a partial page, or a refused call.
    "FANFOLD_OVERLOAD_SECONDS": "0",
    "FANFOLD_REBUILD_WAIT_SECONDS": "30",
    "FANFOLD_REDIS_TIMEOUT_SECONDS": "30",
}


class Tab:
    """A page, with all that it asked for and all that went wrong in it."""

    def __init__(self, page, url):
        self.page, self.url = page, url
        self.requests, self.errors = [], []
        self.calls_may_fail = False
        self.posts = page.get_by_role("article")
        self.heading = page.get_by_role("heading", level=1)
        page.set_default_timeout(PATIENCE_MS)
        page.on("request", lambda request: self.requests.append(request))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._note)

    def _note(self, message):
        is_expected = self.calls_may_fail and message.text.startswith("Failed to load resource")
        if message.type in ("error", "warning") and not is_expected:
            self.errors.append(message.text)

    async def open(self, user, **route):
        await self.page.goto("about:blank")
        await self.page.goto(f"{self.url}/#{urlencode({'as': user, **route})}")
        await self.loaded()

    async def loaded(self):
        await self.page.locator(".screen:not([aria-busy])").wait_for()

    async def choose(self, name):
        await self.page.get_by_label("Viewing as").select_option(label=name)

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def link(self, name):
        return self.page.get_by_role("link", name=name)

    def alert(self, text):
        return self.page.get_by_role("alert").filter(has_text=text)

    def post(self, text):
        """The post that has this text itself, and not in what it quotes or replies to."""
        return self.posts.filter(has=self.page.locator(".body > .text", has_text=text))

    def calls(self, method):
        return [request for request in self.requests if request.url.endswith(f"/{method}")]

    async def ranked_items(self, since=0):
        """As the server gave them to this page. Another read may give other scores."""
        calls = [it for it in self.calls("GetHomeFeed")[since:] if "RANKED" in it.post_data]
        replies = [await (await call.response()).json() for call in calls]
        return [item for reply in replies for item in reply.get("items", [])]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with running_demo(tmp_path_factory.mktemp("demo"), **_SETTINGS) as demo:
        yield demo


@pytest.fixture(scope="module")
async def browser():
    async with chromium() as browser:
        yield browser


@pytest.fixture
async def app(demo):
    """The demo's server over gRPC, once earlier tests' writes have reached every feed."""
    async with AsyncClient(demo.address, timeout=60) as client:
        await client.wait_for_fanout()
        yield client


@pytest.fixture
async def tab(browser, demo, app):
    """Any test fails if its page logs an error, or asks another host for something."""
    async with await browser.new_context() as context:
        tab = Tab(await context.new_page(), demo.page_url)
        yield tab
        assert tab.errors == []
        assert [it.url for it in tab.requests if not it.url.startswith(f"{tab.url}/")] == []
