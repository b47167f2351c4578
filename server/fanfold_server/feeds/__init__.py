"""Reads of feeds: the pipeline around the page builder, and what it fetches for it."""
