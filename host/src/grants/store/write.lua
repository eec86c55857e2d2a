-- Writes one key of a scope. `expected` and `value` are "=" and a text, or "-" for none;
-- `expected` is "*" where it doesn't matter.
local values, keys = KEYS[1], KEYS[2]
local key, expected, value = ARGV[1], ARGV[2], ARGV[3]
local quota, overhead = tonumber(ARGV[4]), tonumber(ARGV[5])

local stored = redis.call("HGET", values, key)
local old = stored and "=" .. stored or "-"
if expected ~= "*" and expected ~= old then return "stale" end

local function size(tagged) return tagged == "-" and 0 or #key + #tagged - 1 + overhead end
local growth = size(value) - size(old)
if growth > 0 and tonumber(redis.call("HGET", values, "") or 0) + growth > quota then return "over quota" end

if value == "-" then
  redis.call("HDEL", values, key)
  redis.call("ZREM", keys, key)
else
  redis.call("HSET", values, key, string.sub(value, 2))
  redis.call("ZADD", keys, 0, key)
end
redis.call("HINCRBY", values, "", growth)
return "done"
