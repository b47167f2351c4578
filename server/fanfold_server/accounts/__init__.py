"""Users' payloads and counts, private accounts, and the deletion and erasure of users."""
