-- One string, which fills from its end towards its header, so that a push moves nothing:
--
--   | first: 4 | newest position: 8 | floor: 8 | lease: 9 | free ... | newest ... oldest entry |
--                                                                    ^ first
-- APPEND would be simpler, but doubles the string's allocation.
local HEADER_BYTES, HEADER_END, READY = 29, '28', '\0\0\0\0\0\0\0\0\0'
-- How far down a late push is looked for before the whole string is rewritten.
local NEAR_BYTES = 32 * 16
-- No cap that the settings allow leaves more room than this.
local MAX_FIRST = 16 * 10000
-- A local is quicker to reach than a global.
local call_redis, pcall_redis, unpack_numbers = redis.call, redis.pcall, struct.unpack

local function read_header(key)
  local head = probe('GETRANGE', key, '0', HEADER_END)
  if not head or head == '' then
    return nil
  end
  local first = #head == HEADER_BYTES and struct.unpack('>I4', head) or 0
  if first < HEADER_BYTES or first > MAX_FIRST or (first - HEADER_BYTES) % 16 ~= 0 then
    return drop_corrupt(key)
  end
  return head, first
end

local function header(key)
  local head = read_header(key)
  if head then
    local lease = head:sub(21)
    return head:sub(13, 20), lease == READY and '' or lease
  end
end

local function assemble(entries, free_bytes, floor, lease)
  local newest = #entries > 0 and entries:sub(1, 8) or NO_FLOOR
  local head = struct.pack('>I4', HEADER_BYTES + free_bytes) .. newest .. floor .. lease
  return head .. string.rep('\0', free_bytes) .. entries
end

local function create(key, lease)
  redis.call('SET', key, assemble('', 0, NO_FLOOR, lease))
end

-- Both hold entries, newest first. Stretches are copied whole.
local function union(one, other)
  local parts, one_at, other_at = {}, 1, 1
  while one_at < #one and other_at < #other do
    local from = one_at
    while one_at < #one and is_below(other, other_at, one, one_at) do
      one_at = one_at + 16
    end
    parts[#parts + 1] = one:sub(from, one_at - 1)
    if one_at < #one and not is_below(one, one_at, other, other_at) then
      other_at = other_at + 16
    end
    one, one_at, other, other_at = other, other_at, one, one_at
  end
  return table.concat(parts) .. one:sub(one_at) .. other:sub(other_at)
end

local function writer(segment, cap, completes)
  local segment_floor, added = segment:sub(1, 8), segment:sub(9)
  local is_push = #added == 16 and segment_floor == NO_FLOOR and not completes
  local position, full_bytes = added:sub(1, 8), HEADER_BYTES + 16 * cap

  local function rewrite(key, head, first)
    local held = redis.call('GETRANGE', key, first, '-1')
    if #held % 16 ~= 0 or (held .. NO_FLOOR):sub(1, 8) ~= head:sub(5, 12) then
      return drop_corrupt(key)
    end
    local entries = union(added, held)
    local floor = higher(head:sub(13, 20), segment_floor)
    if #entries > 16 * cap then
      entries = entries:sub(1, 16 * trimmed_size(cap))
      floor = higher(floor, entries:sub(-16, -9))
    end
    local free_bytes = math.min(16 * cap - #entries, 16 * (8 + math.floor(#entries / 128)))
    local value = assemble(entries, free_bytes, floor, completes and READY or head:sub(21))
    redis.call('SET', key, value, 'KEEPTTL')
  end

  -- Drops the oldest entries of a full timeline by moving the rest down. Returns the new `first`.
  local function trim(key, head)
    local kept = redis.call('GETRANGE', key, HEADER_BYTES, HEADER_BYTES + 16 * trimmed_size(cap) - 1)
    local first = HEADER_BYTES + 16 * cap - #kept
    local floor = higher(head:sub(13, 20), kept:sub(-16, -9))
    redis.call('SETRANGE', key, first, kept)
    redis.call('SETRANGE', key, '0', struct.pack('>I4', first) .. head:sub(5, 12) .. floor)
    return first
  end

  -- False if the entry belongs further down, or the string is truncated.
  local function push_late(key, first)
    local near = redis.call('GETRANGE', key, first, first + NEAR_BYTES - 1)
    if near == '' or #near % 16 ~= 0 then
      return false
    end
    local at = 1
    while at < #near and is_below(added, 1, near, at) do
      at = at + 16
    end
    if at > NEAR_BYTES then
      return false
    end
    if near:sub(at, at + 7) ~= position then
      redis.call('SETRANGE', key, first - 16, near:sub(1, at - 1) .. added)
      redis.call('SETRANGE', key, '0', struct.pack('>I4', first - 16))
    end
    return true
  end

  -- By `first`, the arguments that put the entry on top. Making a string costs half a command.
  local offsets, headers = {}, {}

  local function push(key, first, has_entries)
    if not offsets[first] then
      offsets[first] = string.format('%d', first - 16)
      headers[first] = struct.pack('>I4c8', first - 16, position)
    end
    if call_redis('SETRANGE', key, offsets[first], added) <= first and has_entries then
      return drop_corrupt(key)
    end
    call_redis('SETRANGE', key, '0', headers[first])
  end

  local function write(key)
    local head, first = read_header(key)
    if not head then
      return
    end
    local is_newest = is_push and is_below(head, 5, position, 1)
    if is_newest and first == HEADER_BYTES and redis.call('STRLEN', key) == full_bytes then
      first = trim(key, head)
    end
    if not is_push or first == HEADER_BYTES then
      rewrite(key, head, first)
    elseif is_newest then
      push(key, first, head:sub(5, 12) ~= NO_FLOOR)
    elseif not push_late(key, first) then
      rewrite(key, head, first)
    end
  end

  if not is_push then
    return write
  end

  -- Nearly every delivery is a post that is newer than all of a timeline which has room for it.
  -- Its three commands cost little more than the Lua around them, so this does as little as it can.
  local high, low = unpack_numbers('>I4I4', position)
  return function(key)
    local head = pcall_redis('GETRANGE', key, '0', '11')
    if #head == 12 then
      local first, newest_high, newest_low = unpack_numbers('>I4I4I4', head)
      local is_newest = newest_high < high or (newest_high == high and newest_low < low)
      if is_newest and newest_high > 0 and first > HEADER_BYTES and first <= MAX_FIRST
          and first % 16 == HEADER_BYTES % 16 then
        return push(key, first, true)
      end
    end
    if head ~= '' then
      write(key)
    end
  end
end
