#!/bin/sh
# Stands in for the `pulumi` commands that statemend runs, after pkg/cmd/pulumi/stack in Pulumi's source.
# The selected stack, acme/shop/dev, is stack.json in the current folder. A bare `dev` means the default organization's.
set -eu
fail() { printf 'error: %b\n' "$1" >&2; exit 255; }

action=$2 name=dev stack=acme/shop/dev
for word in "$@"; do
  case $word in
    stack | export | import | whoami | --json | --show-name | --non-interactive | --color=never) ;;
    --stack=acme/shop/dev | --stack=acme/dev) ;;
    --fully-qualify-stack-names) if [ ! -f before-3.122 ]; then name=$stack; fi ;;
    --disable-integrity-checking) if [ "$action" = import ]; then fail "this import would skip the integrity check"; fi ;;
    --stack=*) fail "no stack named '${word#--stack=}' found" ;;
    *) fail "unknown flag: $word" ;;
  esac
done
echo "$action" >> calls

case $action in
  --show-name) echo "$name" ;;
  --json) printf '{"user": "ci", "url": "%s"}\n' "$(cat backend 2>/dev/null || echo https://app.pulumi.com/ci)" ;;
  export)
    cat stack.json
    # Someone else's update ends just after this export.
    if [ -f theirs.json ]; then mv theirs.json stack.json; fi ;;
  import)
    cat > incoming.json
    if grep '"urn": ' incoming.json | grep -qv 'urn:pulumi:dev::'; then fail "a resource is from a different stack"; fi
    if [ -f locked ]; then
      fail "the stack is currently locked by 1 lock(s).\n  file://locks/1.json: created by deploy@ci (pid 7) at 2030-01-01T00:00:00Z"
    fi
    # The real one drops pending operations with a warning, which no test should ever reach.
    if grep -q pending_operations incoming.json; then touch dropped; fi
    # It encrypts each secret anew, and lays the JSON out in its own way.
    sed -e 's/"ciphertext": "v1:/&again-/' -e 's/^ */&&/' incoming.json > stack.json
    if [ -f keeps-lock ]; then
      echo "error: there was a problem deleting the lock at s3://b/locks/7.json, manual clean up may be required: denied" >&2
    fi
    echo "Import complete." ;;
esac
