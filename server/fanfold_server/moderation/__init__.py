"""Moderated accounts and posts, and hidden replies: their writes, and what moderators read."""
