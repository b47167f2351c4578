"""The TypeScript client: its own suite, its tarball, its examples, and a browser.

They are in one file, so that one worker installs and builds the package for all of them.
"""

import re
import shutil
import subprocess

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as PageServer

from scripts.screenshot import chromium
from tests.client.manuals import examples
from tests.support.processes import FANFOLD, ROOT, environment, running

pytestmark = [pytest.mark.extended, pytest.mark.timeout(600)]

CLIENT = "clients/typescript"
NPM_SETTINGS = {
    "npm_config_prefer_offline": "true",
    "npm_config_audit": "false",
    "npm_config_update_notifier": "false",
    "npm_config_engine_strict": "true",
}

IN_THE_PAGE = """async (url) => {
  const { createClient, Code } = await import("/fanfold.js");
  const client = createClient({ url, maxAttempts: 1 });
  const userId = "browser";
  try {
    const { refreshToken } = await client.getHomeFeed({ userId });
    const counts = [];
    for await (const { count } of client.watchHomeFeed({ userId, refreshToken })) {
      if (counts.push(count) === 2) break;
      await client.createPost({ authorId: userId, text: "From a page." });
    }
    const pages = await Promise.all([1, 2, 3].map(() => client.getHomeFeed({ userId })));
    const { reason, field } = await client.follow({ userId, targetId: userId }).catch((it) => it);
    return { counts, texts: pages.map((page) => page.items[0].post.text), reason, field };
  } catch (error) {
    return Code[error.code] ?? String(error);
  }
}"""


def run(*command, cwd, **settings):
    env = environment(bin=FANFOLD, **settings) | NPM_SETTINGS
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """A project that has installed the tarball as the manual says, from a clone inside it."""
    folder = tmp_path_factory.mktemp("app")
    clone = folder / "fanfold"
    built = shutil.ignore_patterns("node_modules", "build", "dist")
    for part in CLIENT, "proto":
        shutil.copytree(ROOT / part, clone / part, ignore=built)
    shutil.copy(ROOT / "LICENSE", clone)
    (folder / "package.json").write_text('{"type": "module"}')
    run("bash", "-euc", *examples("typescript.md#install", "sh"), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def source(app):
    """The clone's package, with its development tools."""
    return app / "fanfold" / CLIENT


@pytest.fixture(scope="module")
async def page_port(app, source):
    """Serves an empty page, and the installed package as one script."""
    bundler = source / "node_modules/.bin/esbuild"
    script = run(bundler, "fanfold", "--bundle", "--format=esm", "--platform=browser", cwd=app)

    async def serve(request):
        if request.path == "/fanfold.js":
            return web.Response(text=script, content_type="text/javascript")
        return web.Response(text="<!doctype html>", content_type="text/html")

    site = web.Application()
    site.router.add_get("/{path:.*}", serve)
    async with PageServer(site) as pages:
        yield pages.port


@pytest.fixture(scope="module")
def url(page_port):
    command = [FANFOLD, "serve", "--ephemeral", "--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0"]
    env = environment(http_origins=f"http://127.0.0.1:{page_port}")
    with running(*command, env=env) as (server, _):
        yield server.stdout.readline().split()[-1]


@pytest.fixture
def run_example(app, source):
    def check_and_run(code, **settings):
        (app / "example.ts").write_text(code)
        compiler, types = source / "node_modules/.bin/tsc", source / "node_modules/@types"
        flags = ["--strict", "--target", "es2022", "--module", "nodenext", "--types", "node"]
        run(compiler, *flags, "--typeRoots", types, "example.ts", cwd=app)
        return run("node", "example.js", cwd=app, **settings)

    return check_and_run


def assert_passed(report):
    assert re.search(r"^. pass [1-9]", report, re.M) and re.search(r"^. skipped 0$", report, re.M)


def test_the_package_passes_its_own_tests(source):
    assert_passed(run("npm", "test", cwd=source))


def test_the_tarball_has_the_proto_files_and_the_licence(app):
    names = [path.relative_to(ROOT) for path in (ROOT / "proto").rglob("*.proto")]

    assert names
    for name in *names, "LICENSE":
        assert (app / "node_modules/fanfold" / name).read_bytes() == (ROOT / name).read_bytes()


def test_the_readmes_example_prints_a_feed(run_example, url):
    (example,) = examples("../README.md", "ts")

    assert run_example(example, url=url) == "visitor First post.\n"


def test_the_manuals_examples_run(run_example, url):
    *steps, test = examples("typescript.md", "ts")

    assert run_example("".join(steps), url=url).splitlines() == [
        "Rye is out of the oven.",
        "bakery Rye is out of the oven.",
        "1 since the scroll",
        "The Bakery: Rye is out of the oven.",
        "1 new",
        "beacon posted",
        "InvalidArgument INVALID_FIELD target_id",
    ]
    assert_passed(run_example(test))


def test_the_types_catch_mistakes(run_example):
    run_example("""
        import type { Client, FeedItem, FollowEdge, WarmFeedsResponse } from "fanfold";
        import { timestampFromDate } from "fanfold";
        export async function unused(client: Client) {
          client.createPost({ expireTime: timestampFromDate(new Date()) });
          for await (const item of client.iterThread()) item satisfies FeedItem;
          for await (const edge of client.iterFollowers()) edge satisfies FollowEdge;
          for await (const reply of client.admin.iterWarmFeeds()) reply satisfies WarmFeedsResponse;
          // @ts-expect-error: no such field
          client.follow({ user_id: "ann" });
          // @ts-expect-error: not paged
          client.iterPost();
          // @ts-expect-error: an author's ID is a string
          for await (const id of client.iterFeedAuthors()) id satisfies number;
        }
    """)


async def test_a_page_in_a_browser_uses_the_client_only_from_a_named_origin(page_port, url):
    async with chromium() as browser:
        page = await browser.new_page()
        called = []
        page.on("request", lambda request: called.append(request.url.rpartition("/")[2]))

        await page.goto(f"http://127.0.0.1:{page_port}")
        named = await page.evaluate(IN_THE_PAGE, url)
        await page.goto(f"http://localhost:{page_port}")
        unnamed = await page.evaluate(IN_THE_PAGE, url)

    assert named == {
        "counts": [0, 1],
        "texts": ["From a page."] * 3,
        "reason": "INVALID_FIELD",
        "field": "target_id",
    }
    assert "StreamHomeFeeds" in called
    assert unnamed == "Unavailable"
