#!/bin/bash
# roll.sh careful|at-once: one host's part of a renewal, as an operator would script it.
set -eu
pki=/etc/kubernetes/pki

pid() { pgrep -of "^$1 " || true; }
etcd() { etcdctl --cacert $pki/etcd/ca.crt --cert $pki/etcd/peer.crt --key $pki/etcd/peer.key --endpoints https://127.0.0.1:2379 "$@"; }
await() {
  local streak=0
  while [ $streak -lt 3 ]; do
    sleep 0.25
    if [ "$(pid "$1")" != "$2" ] && curl -ksf -m 5 -o /dev/null "$3"; then streak=$((streak + 1)); else streak=0; fi
  done
}

kubeadm certs renew all > /dev/null
member=$(pid etcd) api=$(pid kube-apiserver) manager=$(pid kube-controller-manager) scheduler=$(pid kube-scheduler)

if [ "$1" = at-once ]; then
  kill -9 "$member" "$api" "$manager" "$scheduler"
  await kube-apiserver "$api" https://localhost:6443/readyz
  await kube-controller-manager "$manager" https://localhost:10257/healthz
  exit
fi

etcd endpoint health --cluster
kill "$manager" "$scheduler"
await kube-controller-manager "$manager" https://localhost:10257/healthz
await kube-scheduler "$scheduler" https://localhost:10259/healthz

etcd endpoint health --cluster
if etcd endpoint status | grep -q ', true, false,'; then
  etcd move-leader "$(etcd member list | grep -v ", $(hostname)," | head -1 | cut -d, -f1)"
fi
kill "$member"
await etcd "$member" http://127.0.0.1:2381/health

kill "$api"
while curl -ks -m 1 -o /dev/null https://localhost:6443/livez; do sleep 0.1; done
sleep 2
kill -9 "$api" 2> /dev/null || true
await kube-apiserver "$api" https://localhost:6443/readyz
