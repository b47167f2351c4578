"""Uploads of images and videos."""
