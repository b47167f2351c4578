"""Runs an ONNX model for `fanfold ranker`."""
