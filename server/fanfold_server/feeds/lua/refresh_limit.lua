-- A leaky bucket, kept as nothing but a key's time to live.
-- KEYS: the bucket. ARGV: the ms that one refresh adds, the ms that the bucket holds.
-- Returns 0, or the ms until there is room.
local level = math.max(redis.call('PTTL', KEYS[1]), 0) + ARGV[1]
local excess = level - ARGV[2]
if excess > 0 then
  return excess
end
redis.call('SET', KEYS[1], '', 'PX', level)
return 0
