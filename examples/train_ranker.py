"""Trains a model for `fanfold ranker`: a logistic regression each for like, reply and dwell."""

import argparse
import json
import sys
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from google.protobuf import json_format
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from fanfold.v1.admin_pb2 import LoggedImpression
from fanfold_server.feeds.ranking.inference.features import (
    METADATA_KEY,
    OURS,
    POST,
    USER,
    Matrix,
    feature_matrix,
)
from generated_impressions import generate_impressions

OUTCOMES = ("like", "reply", "dwell")
_MAX_APP_FEATURES = 100
_HELD_OUT_ONE_IN = 5
_MAX_CAUSE_CHARACTERS = 300

Labels = NDArray[np.bool_]


def read_impressions(path: Path) -> list[LoggedImpression]:
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except OSError as error:
        sys.exit(f"cannot read {path}: {error.strerror}")
    except UnicodeDecodeError:
        sys.exit(f"{path} is not UTF-8 text")
    impressions = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        refusal = f"{path}: line {number} is not a line of `fanfold export impressions`"
        try:
            impression = json_format.Parse(line, LoggedImpression(), ignore_unknown_fields=True)
        except json_format.ParseError as error:
            sys.exit(f"{refusal}. {str(error)[:_MAX_CAUSE_CHARACTERS]}")
        if not impression.HasField("candidate"):
            sys.exit(f"{refusal}. It has no candidate.")
        impressions.append(impression)
    return impressions


def feature_names(impressions: Sequence[LoggedImpression]) -> list[str]:
    """Fanfold's, and the commonest of the app's."""
    uses = Counter[str]()
    for impression in impressions:
        uses.update(USER + name for name in sorted(impression.user_features))
        uses.update(POST + name for name in sorted(impression.candidate.post_features))
    return [*OURS, *sorted(name for name, _ in uses.most_common(_MAX_APP_FEATURES))]


def squash(features: Matrix) -> Matrix:
    """Counts have long tails. The model's graph begins with the same step."""
    squashed: Matrix = np.sign(features) * np.log1p(np.abs(features))
    return squashed


def fit(inputs: Matrix, labels: Labels) -> tuple[Matrix, Matrix]:
    """The weights and biases that turn inputs into log-odds, a column for each outcome."""
    mean, spread = inputs.mean(axis=0, dtype=float), inputs.std(axis=0, dtype=float)
    # A feature that barely varies here, such as age in a brief log, must not swamp the rest later.
    spread = np.maximum(spread, 0.1)
    weights, biases = np.zeros((inputs.shape[1], len(OUTCOMES))), np.zeros(len(OUTCOMES))
    for column, happened in enumerate(labels.T):
        if happened.all() or not happened.any():
            biases[column] = np.log((happened.sum() + 1) / ((~happened).sum() + 1))
            continue
        regression = LogisticRegression(max_iter=1_000).fit((inputs - mean) / spread, happened)
        weights[:, column] = regression.coef_[0] / spread
        biases[column] = regression.intercept_[0] - mean @ weights[:, column]
    return weights.astype(np.float32), biases.astype(np.float32)


def report_quality(inputs: Matrix, labels: Labels, readers: Sequence[str]) -> None:
    held_out = np.array([zlib.crc32(user.encode()) % _HELD_OUT_ONE_IN == 0 for user in readers])
    weights = None if held_out.all() else fit(inputs[~held_out], labels[~held_out])[0]
    for column, outcome in enumerate(OUTCOMES):
        happened = labels[held_out, column]
        quality = "too few readers or outcomes to test it"
        if weights is not None and happened.any() and not happened.all():
            auc = roc_auc_score(happened, inputs[held_out] @ weights[:, column])
            quality = f"AUC {auc:.2f} on readers who were held out"
        print(f"  {outcome}: {labels[:, column].mean():.1%} of impressions; {quality}")


def as_onnx(names: Sequence[str], weights: Matrix, biases: Matrix, about: str) -> onnx.ModelProto:
    steps = [
        ("Sign", ["features"], "sign"),
        ("Abs", ["features"], "size"),
        ("Add", ["size", "one"], "size_plus_one"),
        ("Log", ["size_plus_one"], "log"),
        ("Mul", ["sign", "log"], "inputs"),
        ("Gemm", ["inputs", "weights", "biases"], "log_odds"),
        ("Sigmoid", ["log_odds"], "chances"),
    ]
    constants = {"one": np.ones(1, np.float32), "weights": weights, "biases": biases}
    floats = onnx.TensorProto.FLOAT
    graph = helper.make_graph(
        [helper.make_node(operator, inputs, [output]) for operator, inputs, output in steps],
        "ranker",
        [helper.make_tensor_value_info("features", floats, ["candidates", len(names)])],
        [helper.make_tensor_value_info("chances", floats, ["candidates", len(OUTCOMES)])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    # Not the newest versions, which onnx writes before ONNX Runtime can read them.
    model = helper.make_model(
        graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)], doc_string=about
    )
    helper.set_model_props(model, {METADATA_KEY: json.dumps(list(names))})
    return model


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("export", nargs="?", type=Path, help="from `fanfold export impressions`")
    source.add_argument(
        "--generate", type=int, metavar="COUNT", help="train on made-up impressions instead"
    )
    parser.add_argument("--model", type=Path, required=True, help="the ONNX file to write")
    parser.add_argument(
        "--dwell-seconds", type=float, default=2, help="the least that counts as a dwell"
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    if arguments.export:
        impressions = read_impressions(arguments.export)
        about = f"Trained on {len(impressions):,} exported impressions."
    else:
        impressions = list(generate_impressions(arguments.generate))
        about = (
            f"Trained on {len(impressions):,} GENERATED impressions. "
            "They are made up, and say nothing about real readers."
        )
    if not impressions:
        sys.exit("there are no impressions to train on; record some, or use --generate 20000")
    names = feature_names(impressions)
    rows = [feature_matrix(names, each.user_features, [each.candidate]) for each in impressions]
    inputs = squash(np.concatenate(rows))
    if not (finite := np.isfinite(inputs).all(axis=0)).all():
        sys.exit(f"the feature {names[finite.argmin()]!r} is not always a finite number")
    dwell_ms = arguments.dwell_seconds * 1000
    labels = np.array(
        [
            (each.liked, each.replied, each.dwell.ToMilliseconds() >= dwell_ms)
            for each in impressions
        ]
    )
    model = as_onnx(names, *fit(inputs, labels), about)
    try:
        arguments.model.write_bytes(model.SerializeToString())
    except OSError as error:
        sys.exit(f"cannot write {arguments.model}: {error.strerror}")
    print(about)
    report_quality(inputs, labels, [each.user_id for each in impressions])


if __name__ == "__main__":
    main()
