-- Gives ready timelines their full lifetime again. One that is being built keeps its lease's.
-- KEYS: timelines. ARGV: the lifetime in ms.
for _, key in ipairs(KEYS) do
  if select(2, header(key)) == '' then
    redis.call('PEXPIRE', key, ARGV[1])
  end
end
