"""What every subject stands on. Nothing here decides what a feed holds."""
