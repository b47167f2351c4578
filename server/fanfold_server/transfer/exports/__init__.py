"""Reads what is stored as the records that an import takes."""
