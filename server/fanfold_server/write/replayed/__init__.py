"""Writes with a `source_version`, which may come in any order and any number of times."""
