-- A sorted set. Every score is 0, so members sort by their bytes, and so by position. The highest
-- member is the header: 0xFF, the floor and, while it is building, the lease.

local function header(key)
  local top = probe('ZRANGE', key, '-1', '-1')
  if top and top[1] then
    if top[1]:byte(1) ~= 255 or #top[1] % 9 ~= 0 then
      return drop_corrupt(key)
    end
    return top[1]:sub(2, 9), top[1]:sub(10)
  end
end

local function create(key, lease)
  redis.call('ZADD', key, '0', '\255' .. NO_FLOOR .. lease)
end

local function writer(segment, cap, completes)
  local segment_floor = segment:sub(1, 8)
  local changes_header = completes or segment_floor ~= NO_FLOOR
  -- ZADD's arguments, in batches that fit Lua's stack.
  local batches = {}
  for at = 9, #segment, 16 do
    if (at - 9) % 16000 == 0 then
      batches[#batches + 1] = {}
    end
    local batch = batches[#batches]
    batch[#batch + 1] = '0'
    batch[#batch + 1] = segment:sub(at, at + 15)
  end

  local function settle(key, entries)
    local old_floor, lease = header(key)
    if not old_floor then
      return
    end
    local floor = higher(old_floor, segment_floor)
    if entries > cap then
      redis.call('ZREMRANGEBYRANK', key, '0', entries - trimmed_size(cap) - 1)
      floor = higher(floor, redis.call('ZRANGE', key, '0', '0')[1]:sub(1, 8))
    end
    local old, new = '\255' .. old_floor .. lease, '\255' .. floor .. (completes and '' or lease)
    if new ~= old then
      -- Add first: a set that is emptied loses its expiry.
      redis.call('ZADD', key, '0', new)
      redis.call('ZREM', key, old)
    end
  end

  return function(key)
    local entries = (probe('ZCARD', key) or 0) - 1
    if entries >= 0 then
      for index = 1, #batches do
        entries = entries + redis.call('ZADD', key, unpack(batches[index]))
      end
      if entries > cap or changes_header then
        settle(key, entries)
      end
    end
  end
end
