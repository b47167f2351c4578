"""The write path: changes go in, and rows and events are committed together."""
