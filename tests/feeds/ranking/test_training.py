"""From impressions to an export, a model, a ranker, and a feed in a new order."""

import asyncio
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from google.protobuf.duration_pb2 import Duration

import train_ranker
from fanfold.v1 import feed_pb2 as pb
from fanfold_server.feeds.ranking.inference.onnx_model import OnnxModel
from tests.client.manuals import examples
from tests.feeds.scripted import PATIENT
from tests.support.processes import FANFOLD, ROOT, environment, running
from tests.support.site import ids


async def run_example(script, folder, address=""):
    (folder / "examples").symlink_to(ROOT / "examples")
    path = f"{FANFOLD.parent}{os.pathsep}{os.environ['PATH']}"
    env = environment(address=address) | {"PATH": path}
    command = ["bash", "-euc", script]
    return await asyncio.to_thread(subprocess.check_output, command, cwd=folder, env=env, text=True)


def train(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["train_ranker.py", *map(str, arguments)])
    train_ranker.main()


async def post_bread_then_maps(api, batch):
    """Only the app's feature tells the two apart."""
    posts = [await api.post("library", f"{topic}-{batch}") for topic in ("bread", "maps")]
    await api.call("SetFeatures", post_id=posts[0], features={"about_bread": 1})
    return posts


@pytest.mark.extended
async def test_a_model_that_learns_from_an_export_changes_the_order_of_a_feed(site, tmp_path):
    api = await site.start()
    for batch in range(4):
        bread, maps = await post_bread_then_maps(api, batch)
        for user in ("baker", "miller", "farmer"):
            seen = [{"post_id": bread, "dwell": Duration(seconds=9)}, {"post_id": maps}]
            await api.call("RecordImpressions", user_id=user, impressions=seen)
            await api.react(user, bread)
    for post in [f"{topic}-{batch}" for topic in ("bread", "maps") for batch in range(4)]:
        await api.call("RecordImpressions", user_id="reader", impressions=[{"post_id": post}])
    await api.follow("reader", "library")
    bread, maps = await post_bread_then_maps(api, "new")
    await api.settle()

    _, export_and_train = examples("ranking.md", "sh")
    printed = await run_example(export_and_train, tmp_path, api.parts.address)
    command = [FANFOLD, "ranker", "--model", tmp_path / "ranker.onnx", "--listen", "127.0.0.1:0"]
    with running(*command, env=environment()) as (_, greeting):
        ranked = await site.start(ranker_address=greeting.split()[-1], **PATIENT)
        after = await ranked.home("reader", order=pb.FEED_ORDER_RANKED, explain=True)
    before = await api.home("reader", order=pb.FEED_ORDER_RANKED)

    assert "Trained on 32 exported impressions." in printed
    assert ids(before).index(maps) < ids(before).index(bread)
    assert ids(after).index(bread) < ids(after).index(maps) and not after.degraded
    assert after.items[0].explanation.stage == pb.RANKING_STAGE_RANKER


def test_a_model_of_generated_data_says_so_and_learns_its_rules(tmp_path, monkeypatch, capsys):
    generate, _ = examples("ranking.md", "sh")
    monkeypatch.chdir(tmp_path)
    train(monkeypatch, *generate.replace("20000", "3000").split()[2:])

    model = OnnxModel(tmp_path / "generated.onnx")
    stranger_and_friend = np.zeros((2, len(model.features)), np.float32)
    stranger_and_friend[1, model.features.index("affinity")] = 10
    stranger, friend = model.predict(stranger_and_friend)

    assert "GENERATED" in capsys.readouterr().out and "GENERATED" in model.description
    assert friend[0] > 3 * stranger[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no impressions"),
        ("\nuser_id,post_id\n", "line 2 is not"),
        ("[1]", "line 1 is not"),
        (json.dumps({"post": {}}), "line 1 is not.*no candidate"),
        (json.dumps({"candidate": {"features": {"age_hours": "n/a"}}}), "line 1 .*age_hours"),
        ('{"user_id": "cut sh', "line 1 .*Unterminated"),
        (json.dumps({"candidate": {"post_features": {"size": "NaN"}}}), "'post.size'"),
    ],
)
def test_a_bad_export_is_refused_with_its_cause(tmp_path, monkeypatch, content, cause):
    (export := tmp_path / "export.jsonl").write_text(content)
    with pytest.raises(SystemExit, match=cause):
        train(monkeypatch, export, "--model", tmp_path / "model.onnx")
