"""`fanfold ranker`, on models whose answers are known."""

import json
import math
import sys

import grpc
import numpy as np
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from onnx import TensorProto, helper, numpy_helper
from structlog.testing import capture_logs

from fanfold.v1.ranker_pb2 import RankRequest, RankResponse
from fanfold.v1.ranker_pb2_grpc import RankerServiceStub
from fanfold_server.api.ranker import run_ranker
from fanfold_server.feeds.ranking.inference.onnx_model import OnnxModel
from tests.api.auth.credentials import Certificates
from tests.support.processes import FANFOLD, environment, running
from tests.support.site import refusal

NAMES = json.dumps(["affinity", "user.night_owl", "post.quality"])


def echo_model(folder, names=NAMES, shape=("n", 3), kind=TensorProto.FLOAT, plus=0.0):
    """Its chances are its features, plus a constant."""
    constant = np.array(plus, helper.tensor_dtype_to_np_dtype(kind))
    graph = helper.make_graph(
        [helper.make_node("Add", ["in", "plus"], ["out"])],
        "echo",
        [helper.make_tensor_value_info("in", kind, shape)],
        [helper.make_tensor_value_info("out", kind, shape)],
        [numpy_helper.from_array(constant, "plus")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"fanfold.features": names} if names else {})
    (path := folder / "model.onnx").write_bytes(model.SerializeToString())
    return path


def test_it_serves_named_features_over_tls_and_stops_cleanly(tmp_path):
    certificates = Certificates(trustme.CA(), tmp_path)
    flags = [f"--{name.replace('_', '-')}={file}" for name, file in certificates.server().items()]
    command = [FANFOLD, "ranker", "--model", echo_model(tmp_path), "--listen", "127.0.0.1:0"]
    request = RankRequest(
        user_features={"night_owl": 0.5, "unused": 9},
        candidates=[{"features": {"affinity": 0.25}, "post_features": {"quality": 1}}, {}],
    )

    with running(*command, *flags, env=environment()) as (process, greeting):
        tls = grpc.ssl_channel_credentials(certificates.ca.read_bytes())
        with grpc.secure_channel(greeting.split()[-1], tls) as channel:
            health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
            reply = RankerServiceStub(channel).Rank(request)

    assert health.status == health.SERVING
    assert reply == RankResponse(
        predictions=[{"like": 0.25, "reply": 0.5, "dwell": 1}, {"reply": 0.5}]
    )
    assert process.returncode == 0


async def test_rounding_is_forgiven_and_any_other_bad_output_fails_its_call_alone(tmp_path):
    def rank(*qualities):
        candidates = [{"post_features": {"quality": quality}} for quality in qualities]
        return RankerServiceStub(channel).Rank(RankRequest(candidates=candidates))

    async with (
        run_ranker(OnnxModel(echo_model(tmp_path)), "127.0.0.1:0", None) as address,
        grpc.aio.insecure_channel(address) as channel,
    ):
        with capture_logs() as logs:
            errors = [await refusal(rank(quality)) for quality in (7, math.nan)]
        assert [each.dwell for each in (await rank(-1e-7, 1.000001)).predictions] == [0, 1]
        assert not (await rank()).predictions

    assert {(error.code().name, error.details()) for error in errors} == {
        ("INTERNAL", "the model failed")
    }
    assert len(logs) == 1


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        ({"names": None}, "needs fanfold.features"),
        ({"names": "affinity, seen"}, "a JSON list"),
        ({"names": '["affinity", "likes", "seen"]'}, "names 'likes'"),
        ({"names": '["affinity"]'}, "has 3 columns"),
        ({"names": '["affinity"]', "shape": ("n", 1)}, "shape [candidates, 3]"),
        ({"shape": (1, 3)}, "any number of candidates"),
        ({"kind": TensorProto.DOUBLE}, "float32"),
        ({"plus": -2.0}, "from 0 to 1"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(fanfold, tmp_path, flaw, cause):
    (line,) = fanfold(
        "ranker", "--model", echo_model(tmp_path, **flaw), exits=1
    ).stderr.splitlines()
    assert "cannot use the model" in line and cause in line


def test_a_file_that_is_missing_or_no_model_is_refused(fanfold, tmp_path):
    path = tmp_path / "model.onnx"
    assert "No such file" in fanfold("ranker", "--model", path, exits=1).stderr
    path.write_text("not a model")
    assert "cannot load it" in fanfold("ranker", "--model", path, exits=1).stderr


def test_an_open_address_needs_tls_or_insecure(fanfold, tmp_path):
    # With no model, nothing is ever bound.
    command = ("ranker", "--model", tmp_path / "missing.onnx", "--listen", "0.0.0.0:0")
    assert "--insecure" in fanfold(*command, exits=1, FANFOLD_INSECURE="1").stderr
    assert "cannot use the model" in fanfold(*command, "--insecure", exits=1).stderr


def test_without_the_extra_it_says_what_to_install(fanfold, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "[ranker]" in fanfold("ranker", "--model", echo_model(tmp_path), exits=1).stderr
