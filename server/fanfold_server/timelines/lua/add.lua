-- Union, highest floor, trim. It never creates a timeline. KEYS: timelines.
-- ARGV: a segment; the cap; the time to live in ms under which a timeline is idle, or 0.
local write, idle_ttl = writer(ARGV[1], tonumber(ARGV[2]), false), tonumber(ARGV[3])
local keys = KEYS
for index = 1, #keys do
  local key = keys[index]
  if idle_ttl > 0 and redis.call('PTTL', key) < idle_ttl and select(2, header(key)) == '' then
    redis.call('UNLINK', key)
  else
    write(key)
  end
end
