"""Follows, blocks and mutes: their writes, SQL and cache."""
