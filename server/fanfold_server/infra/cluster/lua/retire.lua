#!lua flags=allow-oom
-- Tells the processes that cannot reach Postgres that their namespace is out of use.
-- KEYS: the list of changed accounts.
redis.call('HSET', KEYS[1], 'retired', 1)
redis.call('EXPIRE', KEYS[1], 86400)
