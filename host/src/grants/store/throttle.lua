-- The generic cell rate algorithm, on the server's clock, in microseconds. The key holds the time
-- at which the caller's allowance is whole again. Returns how long to wait; zero admits the call.
local cost, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call("TIME")
local now = time[1] * 1000000 + time[2]

local whole_at = math.max(tonumber(redis.call("GET", KEYS[1]) or 0), now) + cost
if whole_at - now > period then return whole_at - now - period end
redis.call("SET", KEYS[1], string.format("%d", whole_at), "PX", math.floor(period / 1000) + 1)
return 0
