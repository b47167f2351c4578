#!lua flags=allow-oom
-- Returns a primary's heartbeat, and then moves it forward. KEYS: the heartbeat. ARGV, only when
-- writing: the last number seen there, the key's birth time then, the new number, and the rest of
-- the new heartbeat. The stored value ends with its birth time, in microseconds. The key outlives
-- every other, so a snapshot that has any cached value also has a heartbeat.
local LIFETIME_SECONDS = 3651 * 86400
local stored = redis.pcall('GET', KEYS[1])
if type(stored) ~= 'string' or not stored:find('^%d+ %d+ %d+ %a+ %d+$') then
  stored = string.format('0 0 0 none %d%06d', unpack(redis.call('TIME')))
  redis.call('SET', KEYS[1], stored, 'EX', LIFETIME_SECONDS)
end
if ARGV[1] then
  local number, birth = stored:match('^(%d+) .* (%d+)$')
  -- If it has gone back, leave it as it is, so that the other processes see that too.
  local has_gone_back = tonumber(number) < tonumber(ARGV[1]) and tonumber(birth) <= tonumber(ARGV[2])
  if not has_gone_back and tonumber(number) <= tonumber(ARGV[3]) then
    redis.call('SET', KEYS[1], ARGV[3] .. ' ' .. ARGV[4] .. ' ' .. birth, 'EX', LIFETIME_SECONDS)
  end
end
return stored
