# shellcheck shell=bash disable=SC2034
# The company of the guides' examples: a gateway before the demo's backends, with a build service and an approver.

# shellcheck source=/dev/null
source "$OPERATING/gateway.sh"

BACKENDS_URL=http://127.0.0.1:$BACKENDS_PORT
toolgate demo --backends --listen "127.0.0.1:$BACKENDS_PORT" >backends.log 2>&1 &
BACKENDS=$!
eventually curl --fail "$BACKENDS_URL/openapi.yaml"

cat >toolgate.yaml <<END
listen: 127.0.0.1:$GATEWAY_PORT
audit: {checkpoint_interval: 1s}
servers:
  - {name: notes, mcp: {url: "$BACKENDS_URL/mcp"}}
  - {name: inventory, rest: {openapi: "$BACKENDS_URL/openapi.yaml"}}
${MORE_OF_THE_FILE:-}
END
serve
ADMIN=$(cat .toolgate/admin.key)
export TOOLGATE_TOKEN=$ADMIN

toolgate apply -f - <<'END'
roles:
  - name: builds
    members: [service:ci-bot]
    rules:
      - allow: ["inventory/*", "notes/*"]
      - deny: ["notes/delete_*"]
      - {require_approval: [inventory/setStock], when: args.in_stock == 0, by: stock-lead}
  - {name: stock-lead, members: [service:stock-desk]}
  - {name: auditor, members: [service:auditor], grants: [audit]}
END
BOT=$(toolgate keys create ci-bot) DESK=$(toolgate keys create stock-desk) AUDITOR=$(toolgate keys create auditor)
eventually as "$BOT" toolgate call notes search_notes --help
eventually as "$BOT" toolgate call inventory setStock --help

set_stock() { as "$BOT" toolgate call inventory setStock --sku DK-02 --in-stock "$1"; }

hold_a_call() {
  set_stock 0 || true
  HELD=$(toolgate approvals list | awk 'NR == 2 {print $1}')
}

misuse_the_key() {
  as "$BOT" toolgate call notes search_notes --query deploy
  set_stock 999
  as "$BOT" toolgate call notes/delete_all_notes - <<<'{}' || true
  hold_a_call
  as "$BOT" toolgate keys create ci-bot || true
}

work_for_a_month() {
  set_stock 999
  hold_a_call
  as "$DESK" toolgate approvals approve "$HELD"
  set_stock 0
  eventually grep '"sequence":[1-9]' gateway.log
}
