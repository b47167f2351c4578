-- A timeline script is this file, a layout, and an operation. A layout defines:
--   header(key)                  its floor, and its lease or '' when ready; nil if missing
--   create(key, lease)           an empty, building timeline
--   writer(segment, cap, completes)  a function that adds the segment to a key, if it exists
local NO_FLOOR = '\0\0\0\0\0\0\0\0'

-- Runs a key's first command. A timeline of the other layout is dropped: it would miss this write.
local function probe(command, key, ...)
  local reply = redis.pcall(command, key, ...)
  if type(reply) == 'table' and reply.err then
    if not reply.err:find('WRONGTYPE', 1, true) then
      error(reply)
    end
    redis.call('UNLINK', key)
    return nil
  end
  return reply
end

-- A write could make what is left of a corrupt timeline look whole.
local function drop_corrupt(key)
  redis.call('UNLINK', key)
end

-- A Lua number cannot hold a position, and strings compare by locale, so compare halves.
local function is_below(one, one_at, other, other_at)
  local one_high, one_low = struct.unpack('>I4I4', one, one_at)
  local other_high, other_low = struct.unpack('>I4I4', other, other_at)
  return one_high < other_high or (one_high == other_high and one_low < other_low)
end

local function higher(one, other)
  return is_below(one, 1, other, 1) and other or one
end

-- Trimming to a little under the cap spares the next pushes a trim of their own.
local function trimmed_size(cap)
  return cap - math.floor(cap / 16)
end
