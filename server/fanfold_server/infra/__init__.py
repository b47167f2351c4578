"""The plumbing that the rest of the server uses. Nothing here decides what a feed holds."""
