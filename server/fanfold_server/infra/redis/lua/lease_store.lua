-- KEYS: leased values. ARGV: the lease, the values' lifetime in ms, then a value for each key.
-- With no values, the leases are given up.
for index, key in ipairs(KEYS) do
  if redis.call('GET', key) == ARGV[1] then
    local value = ARGV[index + 2]
    if value then
      redis.call('SET', key, value, 'PX', ARGV[2])
    else
      redis.call('DEL', key)
    end
  end
end
