"""Ranked feeds: what is known about a reader, the order, and the app's own ranker."""
