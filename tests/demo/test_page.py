"""The demo's web page, in a real browser. One file, so that one worker starts the demo."""

import asyncio
import json
import re
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from fanfold.v1 import feed_pb2 as pb
from fanfold_loadtest.fleet.proxy import proxying
from fanfold_server.cli.demo import sample
from tests.support.processes import serving
from tests.support.waiting import eventually

pytestmark = pytest.mark.extended

TEXTS = "article .body > .text"
LIKE = re.compile("^Like")
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><b>bold</b> &amp;"


async def home_texts(app, user):
    items = app.iter_home_feed(user, page_size=10)
    return [(item.original if item.reposted_by else item.post).text async for item in items]


async def scroll_to_the_end(tab):
    end = tab.page.get_by_text("You have reached the end.")

    async def has_ended():
        await tab.page.evaluate("scrollTo(0, document.body.scrollHeight)")
        return await end.is_visible()

    await eventually(has_ended, seconds=60)


async def send(tab, text):
    await tab.page.get_by_role("textbox").fill(text)
    await tab.page.locator("form").get_by_role("button").click()


async def tab_to(tab, target):
    for _ in range(40):
        await tab.page.keyboard.press("Tab")
        if await target.evaluate("element => element === document.activeElement"):
            assert await target.evaluate("it => getComputedStyle(it).outlineStyle") == "solid"
            return
    pytest.fail(f"the Tab key never reached {target}")


async def hold_next(tab, method):
    """Gives a future of the next such call, which waits until the test lets it go on."""
    held = asyncio.get_running_loop().create_future()
    await tab.page.route(f"**/{method}", lambda route: held.set_result(route), times=1)
    return held


async def test_the_home_feed_pages_to_its_end_by_time_and_by_rank(tab, app):
    by_time = await home_texts(app, "reader")
    assert len(by_time) > 20

    await tab.open("reader")
    await expect(tab.posts).to_have_count(10)
    await scroll_to_the_end(tab)
    await expect(tab.page.locator(TEXTS)).to_have_text(by_time)

    reads = len(tab.calls("GetHomeFeed"))
    await tab.link("Ranked").click()
    await expect(tab.link("Ranked")).to_have_attribute("aria-current", "true")
    await scroll_to_the_end(tab)
    items = await tab.ranked_items(since=reads)
    by_rank = [item["original" if "repostedBy" in item else "post"]["text"] for item in items]
    assert by_rank != by_time and sorted(by_rank) == sorted(by_time)
    await expect(tab.page.locator(TEXTS)).to_have_text(by_rank)


@pytest.mark.parametrize("order", ["time", "rank"])
async def test_a_post_says_how_it_came_and_gives_the_servers_score(tab, order):
    await tab.open("reader", order=order)
    await scroll_to_the_end(tab)
    routes = {
        "Rye loaves": "Pushed",
        "The meteor shower": "Pulled",
        "a sea story": "Via a group",
        "I saw the rings": "Via a topic",
        "keep one for me": "Yours",
    }
    for text, route in routes.items():
        await expect(tab.post(text).get_by_role("button", name="How it came")).to_contain_text(
            route
        )

    items = await tab.ranked_items()
    (why,) = (item["explanation"] for item in items if item["post"]["postId"] == "rye")
    await tab.post("Rye loaves").get_by_role("button", name="How it came").click()
    await expect(tab.page.get_by_role("cell")).to_have_count(4)
    cells = await tab.page.get_by_role("cell").all_inner_texts()
    shown = [float(cell.replace("\N{MINUS SIGN}", "-")) for cell in cells]
    parts = [why[part] for part in ("recency", "engagement", "affinity", "score")]
    assert shown == pytest.approx(parts, abs=0.006)


async def test_a_reposts_label_is_about_the_account_that_reposted(tab, app):
    post = (await app.create_post("cooper", "Barrels for sale.")).post
    await app.create_post("observatory", repost_of_post_id=post.post_id)
    await app.wait_for_fanout()
    await tab.open("reader")
    await (card := tab.post("Barrels for sale.")).get_by_role("button", name="Pulled").click()
    await expect(card).to_contain_text("The account that reposted it is a celebrity")


async def test_choosing_a_user_shows_their_feed_and_back_returns(tab):
    await tab.open("reader")
    names = [profile.name for user, profile in sample.ACCOUNTS.items() if user in sample.FOLLOWS]
    await expect(tab.page.get_by_role("option")).to_have_text(names)

    await tab.choose("Maritime Museum")
    await scroll_to_the_end(tab)
    await expect(tab.post("Flat calm")).to_be_visible()
    await expect(tab.post("The meteor shower")).to_have_count(0)

    await tab.page.go_back()
    await expect(tab.page.get_by_label("Viewing as")).to_have_value("reader")
    await scroll_to_the_end(tab)
    await expect(tab.post("a sea story")).to_be_visible()


async def test_a_post_shows_at_once_and_its_hashtag_leads_to_the_topic(tab, app):
    await tab.open("gardener", order="rank")
    await send(tab, "The roses are out. #Roses")
    await expect(tab.posts.first).to_contain_text("The roses are out.")
    await expect(tab.posts.first).to_contain_text("Yours")
    await expect(tab.page.get_by_role("textbox")).to_be_empty()

    await app.wait_for_fanout()
    await tab.link("#roses").click()
    await expect(tab.heading).to_have_text("#roses")
    await expect(tab.page.locator(TEXTS)).to_have_text(["The roses are out. #Roses"])


async def test_a_like_is_stored_and_taken_back(tab, app):
    await tab.open("museum", view="thread", id="fog")
    like = tab.button(LIKE)
    for is_pressed, count, reaction in (("true", 1, "like"), ("false", 0, "")):
        await like.click()
        await expect(like).to_have_attribute("aria-pressed", is_pressed)
        await expect(like).to_have_accessible_name(f"Like {count}")
        assert (await app.get_post("fog", viewer_id="museum")).reaction == reaction


async def test_a_thread_shows_every_depth_and_takes_a_reply(tab, app):
    await app.delete_post("harbour", "ask-ferryman")
    await tab.open("gardener", view="profile", id="observatory")
    await tab.post("Open night").get_by_role("link", name="Open the thread").click()
    starts = ["Open night", "Will there", "Half past", "We will carry", "Thank you!"]
    await expect(tab.page.locator(TEXTS)).to_have_text([re.compile(f"^{it}") for it in starts])
    await expect(tab.page.get_by_text("This post is deleted or hidden.")).to_be_visible()

    await tab.post("We will carry").get_by_role("link", name="Reply", exact=True).click()
    await expect(tab.page.get_by_label("Reply to The Bakery")).to_be_focused()
    await send(tab, "I will bring cups.")
    await expect(tab.posts.last).to_contain_text("I will bring cups.")
    await expect(tab.posts.first).to_contain_text("Open night")
    assert (await app.list_replies("cocoa")).items[0].post.author_id == "gardener"


async def test_following_brings_an_accounts_posts_home_and_unfollowing_takes_them_away(tab, app):
    await tab.open("observatory")
    for press, then, count in (("Follow", "Unfollow", 1), ("Unfollow", "Follow", 0)):
        await tab.link("Explore").click()
        await tab.button(re.compile(f"^{press}: The Ferryman")).click()
        await expect(tab.button(re.compile(f"^{then}: The Ferryman"))).to_be_visible()
        await app.wait_for_fanout()
        await tab.link("Home").click()
        await expect(tab.heading).to_have_text("Home")
        await scroll_to_the_end(tab)
        await expect(tab.post("Flat calm")).to_have_count(count)


async def test_a_private_group_opens_once_its_owner_approves(tab, app):
    await tab.open("harbour", view="explore")
    await tab.link("Book Club").click()
    await expect(tab.page.get_by_text("Only members can read")).to_be_visible()
    await tab.button("Ask to join").click()
    await expect(tab.button("Withdraw request")).to_be_visible()

    await tab.open("library", view="notifications")
    await tab.button("Approve").click()
    await expect(tab.page.get_by_text("Approved", exact=True)).to_be_visible()

    await tab.open("harbour", view="group", id=sample.CLUB)
    await expect(tab.post("a sea story")).to_be_visible()
    await send(tab, "One with a lighthouse, please.")
    await expect(tab.posts.first).to_contain_text("One with a lighthouse")
    stored = (await app.get_profile_feed("harbour", viewer_id="harbour")).items[0].post
    assert stored.feed_ids == [sample.CLUB]


async def test_the_banner_counts_new_posts_and_loads_them(tab, app):
    await tab.open("ferryman")
    banner = tab.button(re.compile(r"^Show \d+ new"))
    await expect(banner).to_be_hidden()
    await tab.button("Get a new post").click()
    await expect(banner).to_have_text("Show 1 new post")
    # More than a page of them, and pulled where the first was pushed.
    for number in range(11):
        await app.create_post("observatory", f"Meteor {number}.")
    await expect(banner).to_have_text("Show 12 new posts")
    await expect(tab.page.locator("[aria-live]")).to_have_text("12 new posts")

    await banner.click()
    await expect(tab.posts.first).to_be_focused()
    await expect(banner).to_be_hidden()
    shown = await tab.page.locator(TEXTS).all_inner_texts()
    assert shown[:22] == (await home_texts(app, "ferryman"))[:22]

    await app.create_post("harbour", "The gulls are back.")
    await expect(banner).to_have_text("Show 1 new post")


async def test_notifications_reach_the_badge_and_the_open_list(tab, app):
    await app.create_post("museum", "We have found an anchor.")
    await app.mark_notifications_read("museum", (await app.list_notifications("museum")).read_token)
    await tab.open("museum")
    await tab.button("Get a like").click()
    await expect(tab.link("Notifications")).to_have_accessible_name("Notifications 1")

    await tab.link("Notifications").click()
    await expect(tab.posts.first).to_contain_text("reacted to your post We have found an anchor.")
    await expect(tab.link("Notifications")).to_have_accessible_name("Notifications")
    await tab.button("Get a reply").click()
    await expect(tab.posts.first).to_contain_text("replied to you")
    await tab.button("Get a like").click()
    await expect(tab.posts.first).to_contain_text("and 1 other reacted")
    await expect(tab.posts.filter(has_text="found an anchor")).to_have_count(1)


async def test_the_keyboard_alone_can_post_like_explain_and_navigate(tab):
    keys = tab.page.keyboard
    await tab.open("library")
    await tab_to(tab, tab.button("Skip to the content"))
    await tab_to(tab, tab.page.get_by_label("Viewing as"))
    await keys.press("ArrowDown")
    await expect(tab.page).to_have_url(re.compile("as=observatory"))
    await expect(tab.page.get_by_label("Viewing as")).to_be_focused()
    await keys.press("Shift+Tab")
    await keys.press("Enter")
    await expect(tab.heading).to_be_focused()

    await tab_to(tab, tab.page.get_by_label("Write a post"))
    await keys.type("No mouse here.")
    await keys.press("Control+Enter")
    post = tab.post("No mouse here.")
    for name, state in (("Like", "aria-pressed"), ("How it came", "aria-expanded")):
        await tab_to(tab, button := post.get_by_role("button", name=name))
        await keys.press("Space")
        await expect(button).to_have_attribute(state, "true")
        await expect(button).to_be_focused()

    await tab_to(tab, tab.posts.nth(1).get_by_role("link", name="Open the thread").first)
    await keys.press("Enter")
    await expect(tab.heading).to_have_text("Thread")
    await expect(tab.heading).to_be_focused()


async def test_paging_by_keyboard_moves_the_focus_to_the_first_new_post(tab):
    await tab.open("reader")
    await tab.button("Show more").focus()
    await expect(tab.posts.nth(10)).to_be_focused()


async def test_users_text_stays_text_and_no_screen_scrolls_sideways_on_a_phone(tab, app):
    payloads = {
        "<i>id</i>": b"\xff not JSON",
        "markup": json.dumps({"name": MARKUP, "bio": MARKUP}).encode(),
        "long": json.dumps({"name": "W" * 300, "bio": "W" * 300}).encode(),
        "odd": b'{"name": {"not": "text"}}',
        "nothing": b"null",
        "hebrew": json.dumps({"name": "הספרייה"}).encode(),
    }
    texts = [MARKUP, "javascript:alert(3)", "W" * 500, "two\nlines", "{", "שלום לכולם!"]
    parent = (await app.create_post("gardener", "Odd weeds.")).post.post_id
    root = parent
    picture = pb.Attachment(url="https://cdn.example/weed.png", content_type="image/png")
    for (user, payload), text in zip(payloads.items(), texts, strict=True):
        await app.update_user(user, payload=payload)
        await app.follow("gardener", user)
        await app.follow(user, "gardener")
        fields = {"reply_to_post_id": parent, "attachments": [picture], "payload": payload}
        parent = (await app.create_post(user, text, **fields)).post.post_id
    await app.create_post("long", "Tagged.", feed_ids=[topic := "#" + "w" * 120])
    await app.wait_for_fanout()
    await tab.page.set_viewport_size({"width": 360, "height": 640})

    await tab.open("gardener", view="thread", id=root)
    assert await tab.page.locator(TEXTS).all_text_contents() == ["Odd weeds.", *texts]
    names = ["The Gardener", "<i>id</i>", MARKUP, "W" * 300, "odd", "nothing", "הספרייה"]
    assert await tab.page.locator(".byline .name").all_text_contents() == names
    await expect(tab.page.locator(TEXTS).last).to_have_css("direction", "rtl")

    screens = [("thread", root), ("home", ""), ("notifications", ""), ("explore", "")]
    screens += [("profile", "long"), ("profile", "markup"), ("group", topic)]
    for view, name in screens:
        await tab.open("gardener", view=view, id=name)
        await expect(tab.page.locator("main .card").first).to_be_visible()
        assert await tab.page.locator("main :is(img, script, b, i)").count() == 0
        assert await tab.page.evaluate("document.documentElement.scrollWidth") <= 360, view


async def test_a_post_whose_answer_is_lost_keeps_its_draft_and_is_stored_once(tab, app):
    tab.calls_may_fail = True
    await tab.open("bakery")
    held = await hold_next(tab, "CreatePost")
    await send(tab, "Eclairs today.")
    await tab.page.get_by_role("textbox").press("Control+Enter")
    route = await held
    await route.fetch()
    await route.abort()
    await expect(tab.alert("could not be sent")).to_be_visible()
    assert len(tab.calls("CreatePost")) == 1

    await tab.choose("Town Library")
    await expect(tab.page.get_by_role("textbox")).to_be_empty()
    await tab.choose("The Bakery")
    await expect(tab.page.get_by_role("textbox")).to_have_value("Eclairs today.")
    await tab.page.get_by_role("textbox").press("Control+Enter")
    await expect(tab.page.get_by_role("textbox")).to_be_empty()
    assert (await home_texts(app, "bakery")).count("Eclairs today.") == 1


async def test_a_post_that_is_answered_after_a_change_of_view_shows_and_leaves_no_draft(tab):
    await tab.open("bakery")
    held = await hold_next(tab, "CreatePost")
    await send(tab, "Scones at four.")
    route = await held
    await tab.link("Ranked").click()
    await expect(tab.link("Ranked")).to_have_attribute("aria-current", "true")
    await expect(tab.page.get_by_role("textbox")).to_have_value("Scones at four.")
    await route.continue_()
    await expect(tab.page.get_by_role("textbox")).to_be_empty()
    await expect(tab.post("Scones at four.")).to_be_visible()


async def test_a_double_click_acts_once_even_if_the_server_answers_between_its_clicks(tab):
    async def click_again():
        await tab.page.mouse.down(click_count=2)
        await tab.page.mouse.up(click_count=2)

    await tab.open("bakery")
    await send(tab, "Two buns for one.")
    post = tab.post("Two buns for one.")
    await expect(post).to_be_visible()
    await expect(tab.page.locator("form button")).to_be_enabled()
    await click_again()
    assert await tab.page.locator(".failure").text_content() == ""

    await (like := post.get_by_role("button", name=LIKE)).click()
    await expect(like).to_have_attribute("aria-pressed", "true")
    await click_again()
    await expect(like).to_be_enabled()
    assert await like.get_attribute("aria-pressed") == "true"


async def test_a_reply_and_a_follow_change_the_counts_beside_them(tab, app):
    post = (await app.create_post("potter", "The kiln is lit.")).post
    await tab.open("bakery", view="thread", id=post.post_id)
    await send(tab, "So is the oven.")
    await expect(tab.post("The kiln is lit.")).to_contain_text("1 reply")

    await tab.open("bakery", view="profile", id="potter")
    for press, count in (("Follow", "1 follower "), ("Unfollow", "0 followers ")):
        await tab.button(re.compile(f"^{press}:")).click()
        await expect(tab.page.locator(".summary")).to_contain_text(count)


async def test_a_refusal_is_shown_in_the_servers_words(tab):
    tab.calls_may_fail = True
    await tab.open("bakery")
    await send(tab, "a" * 20_000)
    await expect(tab.alert("could not be sent")).to_contain_text(re.compile("16,?384"))

    await tab.open("gardener", view="thread", id="sea-story")
    await expect(tab.alert("could not be loaded")).to_be_visible()
    await expect(tab.posts).to_have_count(0)


@pytest.mark.parametrize(("method", "status"), [("GetHomeFeed", 200), ("CreatePost", 503)])
async def test_one_users_late_reply_never_shows_on_anothers_screen(tab, app, method, status):
    tab.calls_may_fail = True
    await tab.open("reader")
    held = await hold_next(tab, method)
    await send(tab, f"Late for {method}.")
    route = await held
    reply = await route.fetch()
    await tab.choose("Maritime Museum")
    await tab.page.get_by_role("textbox").fill("The museum's draft.")
    await route.fulfill(response=reply, status=status)

    await scroll_to_the_end(tab)
    await expect(tab.page.locator(TEXTS)).to_have_text(await home_texts(app, "museum"))
    await expect(tab.page.get_by_role("textbox")).to_have_value("The museum's draft.")
    await expect(tab.alert(re.compile("."))).to_have_count(0)


async def test_a_server_that_stops_is_reported_and_the_page_recovers_with_it(tab, app):
    tab.calls_may_fail = True
    async with proxying(urlsplit(tab.url).port) as proxy:
        tab.url = f"http://127.0.0.1:{proxy.port}"
        await tab.open("ferryman", view="thread", id="fog")
        await proxy.cut()
        await expect(offline := tab.alert("make demo")).to_be_visible()
        await tab.button(LIKE).click()
        await expect(tab.alert("like was not changed")).to_be_visible()
        await expect(tab.button(LIKE)).to_have_attribute("aria-pressed", "false")
        await tab.link("Home").click()
        await expect(tab.alert("could not be loaded")).to_be_visible()

        proxy.mend()
        await expect(offline).to_have_count(0)
        await tab.button("Try again").click()
        await expect(tab.posts.first).to_be_visible()
        await proxy.cut()
        await app.create_post("harbour", "While you were away.")
        proxy.mend()
        await expect(tab.button("Show 1 new post")).to_be_visible()


async def test_a_hidden_tab_gives_up_its_streams_and_catches_up_when_shown(tab, app):
    # A headless browser never hides a tab, so the page is only told that it is hidden.
    set_hidden = """value => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""

    def open_streams():
        return [it for it in tab.requests if "/Watch" in it.url and not it.failure]

    await tab.open("ferryman")
    await eventually(lambda: len(open_streams()) == 2)
    await tab.page.evaluate(set_hidden, True)
    await eventually(lambda: not open_streams())

    await app.create_post("bakery", "While you were not looking.")
    await tab.page.evaluate(set_hidden, False)
    await expect(tab.button("Show 1 new post")).to_be_visible()


async def test_only_the_demo_serves_the_page_and_with_a_strict_policy(tab, tmp_path):
    get = tab.page.request.get
    for path, status in (("/", 200), ("/main.js", 200), ("/%2e%2e%2fsite.py", 404)):
        reply = await get(tab.url + path)
        assert reply.status == status
        assert reply.headers["x-content-type-options"] == "nosniff"
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy

    with serving(tmp_path, "--http-listen", "127.0.0.1:0") as server:
        url = server.process.stdout.readline().split()[-1]
        method = f"{url}/fanfold.v1.FeedService/GetHomeFeed"
        assert (await tab.page.request.post(method, data={"userId": "reader"})).ok
        assert [(await get(url + path)).status for path in ("/", "/main.js")] == [404, 404]
