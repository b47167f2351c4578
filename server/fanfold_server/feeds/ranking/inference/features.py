"""Turns candidates into a model's input. A trainer can use it too, to get the same input."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from fanfold.v1.ranker_pb2 import Candidate, RankingFeatures

# The entry of a model's metadata that names its input columns, as a JSON list.
METADATA_KEY = "fanfold.features"
OURS = tuple(field.name for field in RankingFeatures.DESCRIPTOR.fields)
USER, POST = "user.", "post."

Matrix = NDArray[np.float32]


def is_feature(name: object) -> bool:
    return isinstance(name, str) and (name in OURS or name.startswith((USER, POST)))


def feature_matrix(
    names: Sequence[str], user_features: Mapping[str, float], candidates: Sequence[Candidate]
) -> Matrix:
    """A row for each candidate, and a column for each name. What the app has not stored is 0."""
    matrix = np.empty((len(candidates), len(names)), np.float32)
    ours = [candidate.features for candidate in candidates]
    stored = [candidate.post_features for candidate in candidates]
    for column, name in enumerate(names):
        if name.startswith(USER):
            matrix[:, column] = user_features.get(name.removeprefix(USER), 0)
        elif name.startswith(POST):
            key = name.removeprefix(POST)
            matrix[:, column] = [features.get(key, 0) for features in stored]
        else:
            matrix[:, column] = [getattr(features, name) for features in ours]
    return matrix
