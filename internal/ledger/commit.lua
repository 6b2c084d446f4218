-- Applies one batch, as store.go describes it.
-- KEYS[1] is the prefix of all keys. ARGV is the settings, the batch, and then
-- for each put its key and its value after one byte, or nothing to delete it.
local prefix = KEYS[1]
local settings, batch = cjson.decode(ARGV[1]), cjson.decode(ARGV[2])
local call = redis.call
local balances, holds, deadlines, sizes = prefix .. 'balances', prefix .. 'holds', prefix .. 'deadlines', prefix .. 'sizes'

-- Lua would write a large number with an exponent.
local function integer(n) return string.format('%.0f', n) end

local function add(addends)
  for _, a in ipairs(addends or {}) do
    call('HINCRBY', prefix .. a.table, a.field, a.amount)
    if a.table ~= 'balances' then call('EXPIRE', prefix .. a.table, settings.spend_seconds) end
  end
end

local function close(closing)
  local mark = prefix .. 'forfeited:' .. closing.id
  if call('HDEL', holds, closing.id) == 1 then
    for _, c in ipairs(closing.charges or {}) do
      if c.amount ~= '0' then call('HINCRBY', balances, 'held/' .. c.account, '-' .. c.amount) end
    end
    call('ZREM', deadlines, closing.id)
    if closing.forfeited then call('SET', mark, '', 'EX', settings.mark_seconds) end
    add(closing.booked)
  elseif not closing.forfeited and call('EXISTS', mark) == 0 then
    add(closing.booked) -- a restart lost the hold, but the money was spent
  end
end

local function open(hold)
  local charges = hold.charges or {}
  for _, c in ipairs(hold.strict and charges or {}) do
    local sums = call('HMGET', balances, 'spent/' .. c.account, 'held/' .. c.account)
    if tonumber(sums[1] or 0) + tonumber(sums[2] or 0) > tonumber(c.room) then return end
  end
  for _, c in ipairs(charges) do call('HINCRBY', balances, 'held/' .. c.account, c.amount) end
  call('HSET', holds, hold.id, cjson.encode(hold))
  call('ZADD', deadlines, integer(hold.deadline), hold.id)
end

-- A record is a key of its own, so that it expires also when no proxy runs.
-- Its shelf knows its expiry and its size.
local function size(shelf) return tonumber(call('HGET', sizes, shelf) or 0) end

local function drop(shelf, key)
  local name = prefix .. shelf
  local bytes = call('HGET', name .. '.sizes', key)
  if bytes then call('HINCRBY', sizes, shelf, '-' .. bytes) end
  call('HDEL', name .. '.sizes', key)
  call('ZREM', name .. '.index', key)
  call('DEL', name .. ':' .. key)
end

local function write(put, key, value)
  local name, bound = prefix .. put.shelf, settings.bounds[put.shelf]
  local bytes = #key + #value - 1 + settings.overhead
  local old = put.guard and call('GET', name .. ':' .. key)
  if old and string.sub(old, 1, #put.guard) ~= put.guard then return end
  drop(put.shelf, key)
  if value == '' or put.expires <= batch.now then return end
  if put.guard and not old and size(put.shelf) + bytes > bound then return end
  call('SET', name .. ':' .. key, string.sub(value, 2), 'PX', integer(put.expires - batch.now))
  call('ZADD', name .. '.index', integer(put.expires), key)
  call('HSET', name .. '.sizes', key, bytes)
  call('HINCRBY', sizes, put.shelf, bytes)
  while size(put.shelf) > bound do
    local oldest = call('ZRANGE', name .. '.index', 0, 0)[1]
    if oldest then drop(put.shelf, oldest) else call('HDEL', sizes, put.shelf) end -- the index was evicted
  end
end

local version = call('GET', prefix .. 'version')
if version and tonumber(version) ~= settings.version then return {version} end

local last = prefix .. 'batch:' .. batch.writer
if tonumber(call('GET', last) or 0) < batch.number then
  call('SET', last, integer(batch.number), 'EX', settings.mark_seconds)
  if not version then call('SET', prefix .. 'version', settings.version) end
  for _, closing in ipairs(batch.closed or {}) do close(closing) end
  add(batch.added)
  for _, hold in ipairs(batch.opened or {}) do open(hold) end
  for _, field in ipairs(batch.retired or {}) do call('HDEL', balances, field) end
  for shelf in pairs(settings.bounds) do
    local expired = call('ZRANGEBYSCORE', prefix .. shelf .. '.index', '-inf', integer(batch.now), 'LIMIT', 0, 1000)
    for _, key in ipairs(expired) do drop(shelf, key) end
  end
  for i, put in ipairs(batch.puts or {}) do write(put, ARGV[1 + 2 * i], ARGV[2 + 2 * i]) end
end

-- Read from the holds, so that a repeated batch gets the same answer.
local refused = {}
for _, hold in ipairs(batch.opened or {}) do
  if hold.strict and call('HEXISTS', holds, hold.id) == 0 then refused[#refused + 1] = hold.id end
end
call('SETNX', prefix .. 'secret', batch.secret)
return {tostring(settings.version), call('HGETALL', balances), refused, call('GET', prefix .. 'secret')}
