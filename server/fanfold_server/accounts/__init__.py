"""Private accounts, and the deletion and erasure of users."""
