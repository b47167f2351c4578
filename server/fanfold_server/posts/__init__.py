"""Posts, replies, reposts and quotes: their writes, SQL and cache."""
