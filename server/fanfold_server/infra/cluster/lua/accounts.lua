#!lua flags=allow-oom
-- Keeps the newest list of changed accounts that any process has read from Postgres.
-- KEYS: the list. ARGV: this process's list, with its heartbeat number and its time.
-- Returns whether the namespace is out of use, and then the stored list if that is newer.
local held = redis.pcall('HMGET', KEYS[1], 'retired', 'number', 'time', 'changes')
if held.err then
  redis.call('UNLINK', KEYS[1])
  held = {}
end
local retired = held[1] and 1 or 0
local number, time = tonumber(held[2]), tonumber(held[3])
if number and time and held[4] then
  local ahead = number - ARGV[2]
  if ahead > 0 or (ahead == 0 and time > tonumber(ARGV[3])) then
    return held[4] == ARGV[1] and { retired } or { retired, held[2], held[3], held[4] }
  end
end
redis.call('HSET', KEYS[1], 'changes', ARGV[1], 'number', ARGV[2], 'time', ARGV[3])
redis.call('EXPIRE', KEYS[1], 86400)
return { retired }
