-- Numbers each call, and checks each reply.
-- Arguments: the body, the placeholder in it, the first serial, and the text of the tool's answer.

local pieces, serial, answer
local unanswered = {}
-- Globals, because done() reads them from another Lua state.
successes, first_failure = 0, ""

function init(args)
  local body, placeholder = args[1], args[2]
  serial, answer = tonumber(args[3]), args[4]
  pieces = {}
  for piece in (wrk.format("POST", nil, nil, body) .. placeholder):gmatch("(.-)" .. placeholder) do
    pieces[#pieces + 1] = piece
  end
end

function request()
  serial = serial + 1
  local id = string.format("%d", serial)
  unanswered[id] = true
  return table.concat(pieces, id)
end

-- A refusal is a 200 too, and much cheaper than a call, so the status alone proves nothing.
function response(status, _, body)
  local id = body:match('"id":(%d+)')
  if status == 200 and unanswered[id] and body:find('"result":', 1, true) and body:find(answer, 1, true)
    and not body:find('"isError":true', 1, true) then
    unanswered[id] = nil
    successes = successes + 1
  elseif first_failure == "" then
    first_failure = status .. " " .. body
  end
end

local only_thread

function setup(thread)
  only_thread = thread
end

function done(summary, latency)
  local errors = summary.errors
  io.stderr:write(only_thread:get("first_failure"))
  print(string.format(
    '{"replies":%d,"successes":%d,"socket_errors":%d,"duration_us":%d,"p50_us":%d,"p99_us":%d}',
    summary.requests, only_thread:get("successes"),
    errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration, latency:percentile(50), latency:percentile(99)))
end
