-- Ends a rebuild, if its lease still stands. KEYS: the timeline.
-- ARGV: the lease; then the segment, the cap and the lifetime in ms, or nothing to give up.
local _, lease = header(KEYS[1])
if lease ~= ARGV[1] then
  return 0
end
if ARGV[2] then
  writer(ARGV[2], tonumber(ARGV[3]), true)(KEYS[1])
  redis.call('PEXPIRE', KEYS[1], ARGV[4])
else
  redis.call('UNLINK', KEYS[1])
end
return 1
