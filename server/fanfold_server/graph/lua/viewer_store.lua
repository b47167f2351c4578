-- KEYS: the viewer record, the exact set of follows.
-- ARGV: the lease, the lifetime in ms, the record, then the set's members, if it needs a set.
if redis.call('GET', KEYS[1]) ~= ARGV[1] then
  return
end
redis.call('UNLINK', KEYS[2])
-- Lua's stack holds about 8,000 values.
for first = 4, #ARGV, 1000 do
  redis.call('SADD', KEYS[2], unpack(ARGV, first, math.min(first + 999, #ARGV)))
end
redis.call('PEXPIRE', KEYS[2], ARGV[2])
redis.call('SET', KEYS[1], ARGV[3], 'PX', ARGV[2])
