import json
import re
import shlex

import pytest

from tests.client.manuals import examples

END = "2999-01-01T09:00Z"


def lines_of(done):
    return re.sub(r" \(set .+? UTC\)", "", done.stdout).splitlines()


def test_a_post_and_its_author_are_hidden_reviewed_and_brought_back(fanfold, client, named):
    bakery, rye = named("bakery"), named("rye")
    client.update_user(bakery, payload=b"The bakery")
    client.create_post(bakery, "Rye.", post_id=rye)
    client.create_post(bakery, repost_of_post_id=rye)
    cursor = client.list_events(from_now=True).cursor
    post_line = rf"the post {rye} is hidden until 2999-01-01 09:00:00 UTC: [red]Spam\x1b\n"
    user_line = f"the account {bakery} is author-only"

    options = "--post", rye, "--reason", "[red]Spam\x1b\n", "--until", END
    assert lines_of(fanfold("moderate", "set", "hidden", *options)) == [post_line]
    assert lines_of(fanfold("moderate", "set", "author-only", "--user", bakery)) == [user_line]

    assert not client.get_profile_feed(bakery).items
    post = lines_of(fanfold("moderate", "show", "--post", rye))
    assert (post[:2], post[3]) == ([f"! {post_line}", f"! {user_line}"], "  Rye.")
    account = lines_of(fanfold("moderate", "show", "--user", bakery))
    assert account[:3] == [f"! {user_line}", f"{bakery} is public", "  The bakery"]
    assert lines_of(fanfold("moderate", "list"))[0] == f"! {user_line}"
    listed = json.loads(fanfold("moderate", "list", "--state=hidden", "--json").stdout)
    assert listed["items"][0]["post"]["text"] == "Rye."
    reviewed = lines_of(fanfold("moderate", "review", bakery))
    assert {f"> reposts {rye}, which is not shown", f"! {post_line}", "  Rye."} <= set(reviewed)
    events = fanfold(
        "events", f"--cursor={cursor}", "--type=post_moderated", "--type=user_moderated"
    )
    assert [line.partition(" UTC  ")[2] for line in lines_of(events)] == [
        f"post_moderated  user_id={bakery}  post_id={rye}",
        f"user_moderated  user_id={bakery}",
    ]

    fanfold("moderate", "set", "visible", "--post", rye)
    fanfold("moderate", "set", "visible", "--user", bakery)
    assert client.get_post(rye).post.text == "Rye."


def test_the_commands_of_the_recipe_run(fanfold, client, named):
    client.create_post(named("wes"), "Buy followers here.", post_id=named("offer"))
    (script,) = examples("model-your-app.md#a-moderation-queue", "sh")
    for line in script.splitlines():
        _, *words = shlex.split(line)
        done = fanfold(*(named(it) if it in ("wes", "offer") else it for it in words))

    assert re.search(r"is hidden until .+: appeal partly upheld\n", done.stdout)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("set hidden", "either it or --post"),
        ("show --user a --post b", "either it or --post"),
        ("set banned --user a", "author-only"),
        ("set visible --user a --for 1h", "can have an end"),
        ("list --state visible", "author-only"),
    ],
)
def test_a_wrong_command_says_what_it_needs(fanfold, arguments, advice):
    assert advice in fanfold("moderate", *arguments.split(), exits=2).stderr
