"""Carries jobs to workers through Kafka. It needs the `kafka` extra."""
