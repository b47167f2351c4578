"""Decides which imported records count, and stores them through the write path."""
