-- KEYS: a hidden list. ARGV: authors.
-- Returns their codes; or 0 if the list is missing, and 1 if it is being filled or is too long.
local state = redis.pcall('GETRANGE', KEYS[1], 0, 0)
local size = state.err and 0 or redis.call('STRLEN', KEYS[1])
if (state == '\255' and size == 9) or (state == '\1' and size == 1) then
  return 1
elseif state ~= '\0' or size % 4 ~= 1 then
  -- Whatever is there is corrupt.
  redis.call('UNLINK', KEYS[1])
  return 0
end

local count = (size - 1) / 4
local function code_at(index)
  return (struct.unpack('>I4', redis.call('GETRANGE', KEYS[1], 1 + 4 * index, 4 + 4 * index)))
end

local found = {}
for _, author in ipairs(ARGV) do
  local muted, low, high = 2 * tonumber(author), 0, count
  while low < high do
    local middle = math.floor((low + high) / 2)
    if code_at(middle) < muted then
      low = middle + 1
    else
      high = middle
    end
  end
  for index = low, math.min(low + 1, count - 1) do
    local code = code_at(index)
    if code > muted + 1 then
      break
    end
    found[#found + 1] = code
  end
end
return found
