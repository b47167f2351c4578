"""Reactions to posts: their writes, SQL and cache."""
