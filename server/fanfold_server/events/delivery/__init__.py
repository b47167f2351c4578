"""Sends the event log to a webhook and to a Kafka topic, at least once and in order.

    the log ──▶ courier.py, under lease.py ──▶ webhook.py or topic.py

destinations.py keeps each destination's row, which says how far it has got.
"""
