-- Adds an entry to each segment that is there. KEYS: segments. ARGV: the cap, then each one's entry.
local size = 8 + 16 * tonumber(ARGV[1])

local function insert(key, segment, entry)
  -- A Lua number cannot hold a position, and strings compare by locale, so compare halves.
  local high, low = struct.unpack('>I4I4', entry)
  local function older_than(at)
    local other_high, other_low = struct.unpack('>I4I4', segment, at)
    return high < other_high or (high == other_high and low < other_low)
  end

  if older_than(1) then
    return
  end
  local at = 9
  while at < #segment and older_than(at) do
    at = at + 16
  end
  if segment:sub(at, at + 7) == entry:sub(1, 8) then
    return
  end
  segment = segment:sub(1, at - 1) .. entry .. segment:sub(at)
  if #segment > size then
    segment = segment:sub(size - 15, size - 8) .. segment:sub(9, size)
  end
  redis.call('SET', key, segment, 'KEEPTTL')
end

for index, key in ipairs(KEYS) do
  local segment = redis.pcall('GET', key)
  if segment and (segment.err or #segment % 16 ~= 8) then
    -- It is corrupt, or a fill is under way and may have read Postgres before this entry's commit.
    redis.call('DEL', key)
  elseif segment then
    insert(key, segment, ARGV[index + 1])
  end
end
