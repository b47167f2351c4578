"""An ONNX model that gives a row of chances for each row of features."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from fanfold_server.feeds.ranking.inference.features import METADATA_KEY, OURS, Matrix, is_feature
from fanfold_server.infra.errors import SetupError

# ONNX Runtime's sigmoid can stray just outside 0 to 1.
_ROUNDING = 1e-4
_FATAL_ONLY = 4


class BadOutput(Exception):
    """The reason is logged, so it never quotes a value."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class OnnxModel:
    def __init__(self, path: Path, threads: int = 1) -> None:
        """Tries the model out, so that a bad one fails here and not under load."""
        try:
            self._session = _open_session(path, threads)
            metadata = self._session.get_modelmeta()
            self.description: str = metadata.description
            self.features = _feature_names(metadata.custom_metadata_map)
            self._input = _input_name(self._session.get_inputs(), len(self.features))
            self._try_out()
        except SetupError as error:
            raise SetupError(f"cannot use the model {path}: {error}") from None

    def predict(self, features: Matrix) -> Matrix:
        """The columns are like, reply and dwell."""
        chances, *others = self._session.run(None, {self._input: features})
        if others or getattr(chances, "shape", None) != (len(features), 3):
            raise BadOutput("it must have one output, of shape [candidates, 3]: like, reply, dwell")
        # NaN fails every comparison.
        if not np.all((chances >= -_ROUNDING) & (chances <= 1 + _ROUNDING)):
            raise BadOutput("its output must be chances, from 0 to 1")
        clipped: Matrix = chances.clip(0, 1).astype(np.float32)
        return clipped

    def _try_out(self) -> None:
        for rows in (1, 2):
            try:
                self.predict(np.zeros((rows, len(self.features)), np.float32))
            except BadOutput as error:
                raise SetupError(error.reason) from None
            except Exception as error:
                raise SetupError(f"it fails on features that are all 0: {_gist(error)}") from None


def _open_session(path: Path, threads: int) -> Any:
    # Its official builds report to Microsoft unless this is set before they load.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    try:
        path.open("rb").close()
    except OSError as error:
        raise SetupError(error.strerror) from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its own messages can quote a reader's features.
    options.log_severity_level = _FATAL_ONLY
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    # Its errors share no narrower class.
    except Exception as error:
        raise SetupError(f"ONNX Runtime cannot load it: {_gist(error)}") from None


def _gist(error: Exception) -> str:
    return " ".join(str(error).rpartition(" : ")[2].split())


def _feature_names(metadata: dict[str, str]) -> list[str]:
    try:
        names = json.loads(metadata.get(METADATA_KEY, ""))
    except ValueError:
        names = None
    if not (names and isinstance(names, list)):
        raise SetupError(f"its metadata needs {METADATA_KEY}: a JSON list of its input's columns")
    if unknown := [name for name in names if not is_feature(name)]:
        raise SetupError(
            f"{METADATA_KEY} names {unknown[0]!r}, which is not user.NAME, post.NAME or one of "
            + ", ".join(OURS)
        )
    return names


def _input_name(inputs: list[Any], columns: int) -> str:
    if len(inputs) != 1 or inputs[0].type != "tensor(float)" or len(inputs[0].shape) != 2:
        raise SetupError("it must have one input, of float32 and shape [candidates, features]")
    rows, width = inputs[0].shape
    if isinstance(rows, int):
        raise SetupError(f"its input must take any number of candidates, and not just {rows}")
    if isinstance(width, int) and width != columns:
        raise SetupError(f"its input has {width} columns, but {METADATA_KEY} names {columns}")
    return str(inputs[0].name)
