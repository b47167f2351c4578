"""Notices when a Redis primary has lost writes, and heals it."""
