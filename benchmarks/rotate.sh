#!/bin/bash
# rotate.sh: install the encryption file from standard input, restart this host's API server, and wait until it is ready.
set -eu
pid() { pgrep -of '^kube-apiserver ' || true; }
old=$(pid)
cat > "$(tr '\0' '\n' < "/proc/$old/cmdline" | sed -n 's/^--encryption-provider-config=//p')"

kill "$old"
while curl -ks -m 1 -o /dev/null https://localhost:6443/livez; do sleep 0.1; done
sleep 2
kill -9 "$old" 2> /dev/null || true
until [ "$(pid)" != "$old" ] && curl -ksf -m 5 -o /dev/null https://localhost:6443/readyz; do sleep 0.25; done
