"""Notifications: making them from acts, listing and counting them, and marking them read."""
