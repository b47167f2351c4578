"""Timelines and outboxes in Redis: fan-out, rebuilds and layouts."""
