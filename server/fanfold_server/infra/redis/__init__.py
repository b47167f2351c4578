"""Connections to Redis, alone, under Sentinels or as a cluster."""
