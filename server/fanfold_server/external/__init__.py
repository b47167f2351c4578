"""Clients of what Fanfold calls: the ranker, the ad service, S3 and the moderation hook."""
