"""Imports: a batch of records to a transaction, with no fan-out."""
