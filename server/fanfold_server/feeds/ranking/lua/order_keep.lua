-- ARGV: the order, the list's lifetime in ms, and the index of the last order to keep.
if type(redis.pcall('LPUSH', KEYS[1], ARGV[1])) == 'table' then
  -- The key is no list.
  redis.call('UNLINK', KEYS[1])
  redis.call('LPUSH', KEYS[1], ARGV[1])
end
redis.call('LTRIM', KEYS[1], '0', ARGV[3])
redis.call('PEXPIRE', KEYS[1], ARGV[2])
