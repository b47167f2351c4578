-- Creates a timeline as building. KEYS: the timeline. ARGV: the lease, its lifetime in ms.
-- Returns 1 if it did, 0 if another lease stands, and 2 if the timeline is ready.
local _, lease = header(KEYS[1])
if lease then
  return lease == '' and 2 or 0
end
create(KEYS[1], ARGV[1])
redis.call('PEXPIRE', KEYS[1], ARGV[2])
return 1
