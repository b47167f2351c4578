import json
import subprocess
import sys
from random import Random

import psutil
import pytest
from redis import Redis

from fanfold import AsyncClient
from fanfold_loadtest.chaos.audit import audit
from fanfold_loadtest.chaos.calls import Tally
from fanfold_loadtest.chaos.faults import FAULTS
from fanfold_loadtest.chaos.ledger import Ledger, Shown
from fanfold_loadtest.chaos.load import Load
from tests.support.processes import environment
from tests.support.waiting import until

FEED = ["own", "late", "early"]


@pytest.fixture
def ledger():
    """Every write takes one unit of time. The reader unfollows `former` from 20 to 21."""
    ledger = Ledger([("reader", "friend"), ("reader", "former")])
    authors = {"early": "friend", "late": "friend", "deleted": "friend", "own": "reader"}
    authors |= {"unfollowed": "former", "foreign": "stranger"}
    for n, (post, author) in enumerate(authors.items()):
        ledger.add_post(author, post, sent=2 * n).begin.acknowledged = 2 * n + 1
    for end in (ledger.posts["deleted"].end, ledger.standing_follows("reader")["former"].end):
        end.sent, end.acknowledged = 20, 21
    return ledger


def shown(posts, asked=30, **marks):
    return [Shown(post, asked, asked + 1, **marks) for post in posts]


@pytest.mark.parametrize(
    ("served", "problem"),
    [
        (FEED, None),
        (["own", "early"], "1 lost, first late"),
        ([*FEED, "late"], "1 repeated, first late"),
        ([*FEED, "deleted"], "1 leaked, first deleted"),
        ([*FEED, "unfollowed"], "1 leaked, first unfollowed"),
        ([*FEED, "never sent"], "1 leaked, first never sent"),
        (["own", "early", "late"], "1 misplaced, first late"),
    ],
)
def test_the_ledger_notices_what_is_planted_in_a_feed(ledger, served, problem):
    expected = [f"the feed of reader: {problem}"] if problem else []
    assert ledger.judge_feed("reader", shown(served)) == expected


def test_a_profile_is_owed_only_its_authors_posts(ledger):
    assert ledger.judge_profile("friend", shown(["late", "early"])) == []
    assert ledger.judge_profile("reader", shown(["late"])) == [
        "the profile of reader: 1 lost, first own",
        "the profile of reader: 1 leaked, first late",
    ]


@pytest.mark.parametrize("post", ["deleted", "unfollowed"])
def test_a_hidden_post_is_a_leak_only_once_its_write_was_acknowledged(ledger, post):
    assert ledger.judge_page("reader", shown([post], asked=20.5)) == []
    assert ledger.judge_page("reader", shown([post], asked=21.5)) == [
        f"a page of reader: 1 leaked, first {post}"
    ]


def test_what_a_failover_undid_may_show_only_until_the_new_primary_takes_a_write(ledger):
    ledger.add_post("reader", "lost", sent=31).begin.acknowledged = 32
    ledger.posts["own"].end.sent = ledger.posts["own"].end.acknowledged = 33

    ledger.go_back(to=30, now=40).acknowledged = 42

    assert ledger.judge_page("reader", shown(["lost", "own"], asked=41)) == []
    assert ledger.judge_page("reader", shown(["lost", "own"], asked=43)) == [
        "a page of reader: 1 leaked, first lost"
    ]
    assert ledger.judge_feed("reader", shown(FEED)) == []


def test_a_refresh_may_repeat_only_when_it_says_so(ledger):
    assert ledger.judge_refreshes("reader", shown(FEED) + shown(["own"], may_repeat=True)) == []
    assert ledger.judge_refreshes("reader", shown([*FEED, "own"])) == [
        "the refreshes of reader: 1 repeated, first own"
    ]


def test_a_refresher_is_owed_what_was_posted_after_the_follow(ledger):
    ledger.add_follow("reader", "stranger", sent=22).begin.acknowledged = 23
    ledger.add_post("stranger", "owed", sent=24).begin.acknowledged = 25
    assert ledger.judge_refreshes("reader", shown(FEED)) == [
        "the refreshes of reader: 1 lost, first owed"
    ]


async def test_the_audit_notices_a_push_that_a_real_server_lost(site):
    api = await site.start(run_workers=False)
    users = [f"user-{n}" for n in range(20)]
    edges = [(user, other) for user in users for other in users if user != other]
    await api.import_follows(edges)
    await site.run_jobs(api)
    async with AsyncClient(api.parts.address) as client:
        load = Load(client, ledger := Ledger(edges), users, Random(1))
        assert await audit(client, ledger, users, load.refreshers) == (0, [])
        await load.post(Tally())
        await site.sql.execute("UPDATE fanfold.jobs SET state = 'done'")
        await site.run_jobs(api)
        await api.settle()

        _, problems = await audit(client, ledger, users, load.refreshers)

    for check in ("VerifyFeeds", "the feed of", "the refreshes of"):
        assert sum(problem.startswith(check) for problem in problems) == len(users) - 1


def command(reports, flags):
    return [sys.executable, "-m", "fanfold_loadtest.chaos", "--reports", reports, *flags.split()]


def chaos(reports, flags, **settings):
    done = subprocess.run(
        command(reports, flags),
        env=environment(**settings),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    return done, json.loads((reports / "chaos.json").read_text())["rounds"]


@pytest.mark.long
@pytest.mark.timeout(600)
def test_a_short_run_loses_nothing_and_spares_the_redis_in_its_environment(tmp_path, urls):
    with Redis.from_url(urls["redis_url"]) as bystander:
        bystander.set("bystander", 1)
        flags = "--lead-seconds 1 --outage-seconds 1.5 --recovery-limit-seconds 60 --load-share 0.5"
        done, rounds = chaos(tmp_path, flags, **urls)
        assert bystander.delete("bystander")

    assert done.returncode == 0, done.stdout
    assert [each["fault"] for each in rounds] == list(FAULTS)
    assert all(each["items_checked"] > 1_000 for each in rounds)
    felt = {each["fault"] for each in rounds if each["errors"]}
    assert felt >= {"kill server", "kill Redis", "kill Postgres", "freeze Redis"}
    outcome = json.loads((tmp_path / "chaos.json").read_text())
    events = outcome["events"]
    assert events["events_of_writes"] >= events["acknowledged_writes"] - events["lost_writes"] > 200
    assert outcome["consumer_resumes"]


@pytest.mark.extended
def test_a_recovery_that_takes_too_long_fails_the_run(tmp_path):
    done, rounds = chaos(tmp_path, "--lead-seconds 0 --outage-seconds 0 --recovery-limit-seconds 0")

    assert done.returncode == 1
    ((problem,),) = [each["problems"] for each in rounds]
    assert problem.startswith("no recovery within 0 s, from ")


@pytest.mark.extended
def test_a_run_that_is_terminated_leaves_no_process(tmp_path):
    with subprocess.Popen(
        command(tmp_path, ""), env=environment(), stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout.readline().startswith("fault")
        children = psutil.Process(process.pid).children()
        process.terminate()
        assert process.wait() == 2

    assert len(children) == 4
    until(lambda: not any(child.is_running() for child in children))
