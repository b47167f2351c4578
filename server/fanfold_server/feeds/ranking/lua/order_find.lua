-- ARGV: a scroll's name, and the list's lifetime in ms. Returns its order, and moves it to the head.
for index = 0, redis.call('LLEN', KEYS[1]) - 1 do
  local order = redis.call('LINDEX', KEYS[1], index)
  if order:sub(1, #ARGV[1]) == ARGV[1] then
    if index > 0 then
      redis.call('LREM', KEYS[1], '1', order)
      redis.call('LPUSH', KEYS[1], order)
    end
    redis.call('PEXPIRE', KEYS[1], ARGV[2])
    return order:sub(#ARGV[1] + 1)
  end
end
return false
