"""Reads of posts: the pipeline around the page builder, and what it fetches."""
