-- Adds an entry to a packed run, if the run is there. KEYS: the run. ARGV: the entry, the cap.
local run, entry, cap = redis.pcall('GET', KEYS[1]), ARGV[1], tonumber(ARGV[2])
if not run then
  return
end
if run.err or #run % 16 ~= 8 then
  -- It is corrupt, or a fill is under way and may have read Postgres before this entry's commit.
  redis.call('DEL', KEYS[1])
  return
end

-- A Lua number cannot hold a position, and strings compare by locale, so compare halves.
local high, low = struct.unpack('>I4I4', entry)
local function older_than(at)
  local other_high, other_low = struct.unpack('>I4I4', run, at)
  return high < other_high or (high == other_high and low < other_low)
end

if older_than(1) then
  return
end
local at = 9
while at < #run and older_than(at) do
  at = at + 16
end
if run:sub(at, at + 7) == entry:sub(1, 8) then
  return
end
run = run:sub(1, at - 1) .. entry .. run:sub(at)
local size = 8 + 16 * cap
if #run > size then
  run = run:sub(size - 15, size - 8) .. run:sub(9, size)
end
redis.call('SET', KEYS[1], run, 'KEEPTTL')
