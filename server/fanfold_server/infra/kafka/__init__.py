"""Connections to Kafka. It needs the `kafka` extra."""
