# shellcheck shell=bash
# Starts and stops a gateway in the current folder, for the tests of the manual's pages on operating one.

export TOOLGATE_URL=http://127.0.0.1:$GATEWAY_PORT

# Runs a command with another token.
as() { TOOLGATE_TOKEN=$1 "${@:2}"; }

eventually() {
  for _ in {1..300}; do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.1
  done
  echo "gave up on: $*"
  return 1
}

serve() {
  toolgate serve >gateway.log 2>&1 &
  GATEWAY=$!
  eventually curl --fail "$TOOLGATE_URL/readyz"
}

stop() { kill "$GATEWAY" && wait "$GATEWAY"; }

audit_key() { toolgate audit status | awk '/^Key/ {print $2}'; }
