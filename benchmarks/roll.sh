#!/bin/bash
# roll.sh careful|at-once|check: one host's part of a renewal, as an operator would script it.
# careful takes the steps of a turn (docs/safety.md) in their order, and check is the last proof.
set -eu
pki=/etc/kubernetes/pki
export KUBECONFIG=/etc/kubernetes/admin.conf
declare -A health=(
  [etcd]=http://127.0.0.1:2381/health [kube-apiserver]=https://localhost:6443/readyz
  [kube-controller-manager]=https://localhost:10257/healthz [kube-scheduler]=https://localhost:10259/healthz
)
declare -A old

pid() { pgrep -of "^$1 " || true; }
etcd() { etcdctl --cacert $pki/etcd/ca.crt --cert $pki/etcd/peer.crt --key $pki/etcd/peer.key --endpoints https://127.0.0.1:2379 "$@"; }
lease() { kubectl --server "https://$(hostname):6443" -n kube-system "$1" lease "${@:2}"; }
holder() { lease get "$1" -o 'jsonpath={.spec.holderIdentity}'; }
another() { etcd member list | grep -v ", $(hostname)," | head -1 | cut -d, -f"$1" | tr -d ' '; }
gate() { etcd endpoint health --cluster && curl -ksf -m 5 "https://$(another 3):6443/readyz"; }
serves() { [ "$(openssl s_client -connect "localhost:$1" < /dev/null 2> /dev/null | openssl x509)" = "$(openssl x509 -in "$2")" ]; }
kill_after() { timeout "$2" tail -f -s 0.1 --pid "${old[$1]}" /dev/null || kill -9 "${old[$1]}" || true; }
await() {
  local streak=0 name
  while [ $streak -lt 3 ]; do
    sleep 0.25
    streak=$((streak + 1))
    for name; do [ "$(pid "$name")" != "${old[$name]:-}" ] && curl -ksf -m 5 -o /dev/null "${health[$name]}" || streak=0; done
  done
}

if [ "$1" = check ]; then
  await "${!health[@]}"
  etcd endpoint health --cluster
  exit
fi

for name in "${!health[@]}"; do old[$name]=$(pid "$name"); done
if [ "$1" = at-once ]; then
  kubeadm certs renew all > /dev/null
  kill -9 "${old[@]}"
  await kube-apiserver kube-controller-manager
  exit
fi

gate
tar -cPf /root/backup.tar /etc/kubernetes
kubeadm certs renew all > /dev/null

leading=()
for name in kube-controller-manager kube-scheduler; do
  if [[ $(holder $name) = "$(hostname)"_* ]]; then
    leading+=("$name")
    kill -STOP "${old[$name]}"
    lease patch $name -p '{"spec": {"holderIdentity": "", "leaseDurationSeconds": 1}}'
  fi
done
for name in "${leading[@]}"; do until [ -n "$(holder "$name")" ]; do sleep 0.2; done; done
kill "${old[kube-controller-manager]}" "${old[kube-scheduler]}"
for name in "${leading[@]}"; do kill -9 "${old[$name]}"; done
await kube-controller-manager kube-scheduler

gate
if etcd endpoint status | grep -q ', true, false,'; then etcd move-leader "$(another 1)"; fi
kill "${old[etcd]}"
kill_after etcd 5
await etcd
serves 2379 $pki/etcd/server.crt

gate
kill "${old[kube-apiserver]}"
for _ in $(seq 50); do curl -ks -m 1 -o /dev/null https://localhost:6443/livez && sleep 0.1 || break; done
kill_after kube-apiserver 2
await kube-apiserver
serves 6443 $pki/apiserver.crt
await kube-controller-manager kube-scheduler
