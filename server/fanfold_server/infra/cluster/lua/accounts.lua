#!lua flags=allow-oom
-- Keeps the newest list of changed accounts that any process has read from Postgres.
-- KEYS: the list. ARGV: this process's list, with its heartbeat number and its time.
-- Returns whether the namespace is out of use, and then the stored list if that is newer.
local stored = redis.pcall('HMGET', KEYS[1], 'retired', 'number', 'time', 'changes')
if stored.err then
  redis.call('UNLINK', KEYS[1])
  stored = {}
end
local retired = stored[1] and 1 or 0
local number, time = tonumber(stored[2]), tonumber(stored[3])
if number and time and stored[4] then
  local ahead = number - ARGV[2]
  if ahead > 0 or (ahead == 0 and time > tonumber(ARGV[3])) then
    return stored[4] == ARGV[1] and { retired } or { retired, stored[2], stored[3], stored[4] }
  end
end
redis.call('HSET', KEYS[1], 'changes', ARGV[1], 'number', ARGV[2], 'time', ARGV[3])
redis.call('EXPIRE', KEYS[1], 86400)
return { retired }
