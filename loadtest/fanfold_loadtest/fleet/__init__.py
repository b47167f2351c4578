"""Throwaway Postgres servers, Redis Clusters, Sentinels and Kafka brokers, on loopback."""
