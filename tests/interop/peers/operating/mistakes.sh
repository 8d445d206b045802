# shellcheck shell=bash disable=SC2034
# Makes the mistakes that docs/troubleshooting.md describes, and prints what the gateway says to each.

# shellcheck disable=SC2046
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT
trap 'exit 143' TERM

BACKENDS_URL=http://127.0.0.1:$BACKENDS_PORT
MORE_OF_THE_FILE=$(
  cat <<END
  - {name: gone, mcp: {url: "http://127.0.0.1:$CLOSED_PORT/mcp"}}
  - {name: secure, mcp: {url: "https://127.0.0.1:$BACKENDS_PORT/mcp"}}
  - {name: wrong, mcp: {url: "$BACKENDS_URL/elsewhere"}}
  - {name: guarded, mcp: {url: "http://127.0.0.1:$GATEWAY_PORT/mcp"}, credential: {bearer: not-a-good-key}}
  - {name: absent, stdio: {command: [no-such-program]}}
  - {name: crash, stdio: {command: [sh, -c, "echo oops >&2; exit 3"]}}
  - name: ops
    timeout: 1s
    command: {tools: [{name: wait, input_schema: {type: object}, run: [sleep, "5"]}]}
    limits: [{rate: 1/h}]
anonymous_rate: 30/h
egress: {allow: [tools.internal]}
END
)
# shellcheck source=/dev/null
source "$OPERATING/company.sh"

toolgate apply -f - <<END
servers: [{name: outside, mcp: {url: "$BACKENDS_URL/mcp"}}]
roles:
  - name: more
    members: [service:ci-bot]
    rules:
      - allow: ["gone/*", "ops/*"]
      - {deny: [inventory/setStock], when: args.in_stock > 1000}
  - {name: scoped, members: [service:stock-desk], rules: [{allow: [inventory/listItems], scopes: [stock]}]}
  - {name: team, members: [service:team], grants: [publish]}
END
EXPIRED=$(toolgate keys create brief --expires-in 1s) PLAIN=$(toolgate keys create bot)
call() { as "$BOT" toolgate call "$1" - <<<'{}'; }
publish_a_server() {
  as "$(toolgate keys create team)" toolgate apply -f - <<END
servers: [{name: new, owner: team, mcp: {url: "$BACKENDS_URL/mcp"}, access: [{members: [service:ci-bot], allow: ["*"]}]}]
END
  toolgate roles explain service:ci-bot new/add_note
}

# Missing tools, and refused calls.
toolgate call
toolgate call notes search_notes
curl -s "$TOOLGATE_URL/mcp" -H "Authorization: Bearer $BOT" \
  --json '{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "notes__delete_all_notes"}}'
toolgate roles explain service:bot notes/add_note
toolgate roles explain service:auditor notes/add_note
toolgate roles explain service:ci-bot notes/delete_all_notes
toolgate roles explain service:ci-bot notes/add_not
toolgate roles explain service:ci-bot gone/add_note
publish_a_server
as "$DESK" toolgate call inventory listItems
set_stock 999
set_stock 2000
for tool in inventory/setStock notes/search_notes ops/wait ops/wait gone/any; do call $tool; done
hold_a_call
as "$BOT" toolgate approvals approve "$HELD"
toolgate approvals approve "$HELD"
toolgate apply -f - <<<'roles: [{name: stock-lead, members: [service:ci-bot]}]'
as "$BOT" toolgate approvals approve "$HELD"
toolgate locks add server notes && call notes/search_notes
toolgate locks add writes && call inventory/setStock
toolgate locks add principal service:ci-bot && call inventory/listItems

# Backends.
toolgate status
for server in gone secure wrong guarded; do toolgate probe $server; done

# The audit trail.
KEY=$(audit_key)
toolgate audit export --output whole.jsonl
toolgate audit export --kind call | toolgate audit verify - --key "$KEY"
for edit in 's/"in_stock":999/"in_stock":9/' 's/service:ci-bot/service:other/' "\$d"; do
  sed "$edit" whole.jsonl | toolgate audit verify - --key "$KEY"
done
toolgate audit verify whole.jsonl --key a5ea7ac9f8e6f50c7aa55aa2118c0c264d820eb6c929a4e15bed3baa57424e6c

# Signing in.
TOOLGATE_URL=http://127.0.0.1:$CLOSED_PORT toolgate whoami
as "$PLAIN" toolgate status
as "$PLAIN" toolgate audit query
toolgate keys revoke "$(cut -d_ -f2 <<<"$PLAIN")"
for token in "" nonsense "$EXPIRED" "$PLAIN"; do as "$token" toolgate call; done
curl -s "$TOOLGATE_URL/mcp" -H 'Host: tools.example.com'
curl -s "$TOOLGATE_URL/mcp" -H 'Origin: https://portal.example.com'
curl -s "$TOOLGATE_URL/oauth/authorize?client_id=forgotten&response_type=code"
curl -s "$TOOLGATE_URL/oauth/callback?state=old&code=old"
part() { printf %s "$1" | basenc --base64url -w 0 | tr -d =; }
as "$(part '{"alg": "RS256"}').$(part '{"iss": "https://login.example.com"}').AAAA" toolgate call
curl -s "$TOOLGATE_URL/mcp?try=[1-31]" --json '{}'

# Starting.
toolgate serve
echo 'catalog_refresh: 2m' >>toolgate.yaml
kill -HUP "$GATEWAY"
eventually grep 'only at a restart' gateway.log
stop
cat gateway.log
echo "{listen: '127.0.0.1:$GATEWAY_PORT', egress: {allow: [127.0.0.1]}}" >toolgate.yaml
fail_to_serve() { timeout 30 toolgate serve; }
TOOLGATE_MASTER_KEY=$(openssl rand -base64 32) fail_to_serve
mv .toolgate/master.key master.key && fail_to_serve
mv master.key .toolgate/master.key
cp toolgate.yaml sound.yaml
echo 'server: []' >toolgate.yaml && toolgate check
echo "servers: [{name: git, mcp: {url: '$BACKENDS_URL'}, credential: {bearer: {env: GIT_TOKEN}}}]" >toolgate.yaml
toolgate check
mv sound.yaml toolgate.yaml

# The database.
TOOLGATE_DATABASE_URL=postgres://toolgate@127.0.0.1:$CLOSED_PORT/toolgate fail_to_serve
TOOLGATE_DATABASE_URL="$OWNER_URL?channel_binding=require" fail_to_serve
export TOOLGATE_DATABASE_URL=$SERVING_URL
toolgate audit verify
fail_to_serve
TOOLGATE_DATABASE_URL=$OWNER_URL toolgate migrate --grant serving
psql "$OWNER_URL" -c 'REVOKE EXECUTE ON FUNCTION audit_add_week FROM serving' && fail_to_serve
TOOLGATE_DATABASE_URL=$OWNER_URL toolgate migrate --grant serving
serve
psql "$OWNER_URL" -c 'REVOKE INSERT ON audit_blocks FROM serving'
toolgate keys create unsealed >/dev/null
is_stuck() { curl -s "$TOOLGATE_URL/readyz" | grep stuck; }
eventually is_stuck && is_stuck
toolgate apply -f - <<END
servers: [{name: notes, mcp: {url: "$BACKENDS_URL/mcp"}, access: [{members: [service:admin], allow: ["*"]}]}]
END
eventually toolgate call notes search_notes --help
psql "$OWNER_URL" -c 'REVOKE INSERT ON audit_events FROM serving'
toolgate call notes search_notes --query deploy
TOOLGATE_DATABASE_URL=$OWNER_URL toolgate migrate --grant serving
toolgate apply -f - <<END
servers: [{name: pinned, pin: true, mcp: {url: "$BACKENDS_URL/mcp"}, access: [{members: [service:bot], allow: ["*"]}]}]
roles: [{name: team, members: [service:team], grants: [publish]}]
END
publish_a_server
toolgate roles explain service:bot pinned/add_note
stop
cat gateway.log
psql "$OWNER_URL" -c 'UPDATE _sqlx_migrations SET version = 9999 WHERE version = 1'
TOOLGATE_DATABASE_URL=$OWNER_URL fail_to_serve
exit 0
