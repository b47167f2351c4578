-- Replaces cached posts with later revisions. It never creates one, so a late call can do no harm.
-- KEYS: posts. ARGV: a cached post for each.
for index, key in ipairs(KEYS) do
  local held, post = redis.pcall('GETRANGE', key, 0, 5), ARGV[index]
  if held.err or held:byte(1) == 255 then
    -- It is no string, or a fill is under way and may have read Postgres before this revision.
    redis.call('DEL', key)
  elseif #held == 6 and #post > 6
      and struct.unpack('>I4', held, 3) < struct.unpack('>I4', post, 3) then
    redis.call('SET', key, post, 'KEEPTTL')
  end
end
