-- KEYS: values to fill. ARGV: the lease, its lifetime in ms.
for _, key in ipairs(KEYS) do
  -- A key of another type reads as missing, and so is replaced.
  if not redis.call('SET', key, ARGV[1], 'NX', 'PX', ARGV[2])
      and redis.call('TYPE', key).ok ~= 'string' then
    redis.call('SET', key, ARGV[1], 'PX', ARGV[2])
  end
end
