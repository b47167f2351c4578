"""Decodes and encodes images and videos, in confined child processes."""
