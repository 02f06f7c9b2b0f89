#!/bin/bash
# upgrade.sh VERSION apply|node: one control-plane host's part of kubeadm's documented upgrade.
set -eu
export KUBECONFIG=/etc/kubernetes/admin.conf
version=$1 node=$(hostname)
is_up() { curl -ksf -m 2 https://localhost:6443/readyz && curl -ksf -m 2 https://localhost:10257/healthz; }
retry() { until "$@"; do sleep 1; done; }

install "/opt/releases/$version/kubeadm" /usr/local/bin
if [ "$2" = apply ]; then
  kubeadm upgrade apply "v$version" --yes --ignore-preflight-errors=all
else
  kubeadm upgrade node --ignore-preflight-errors=all
fi
retry kubectl drain "$node" --ignore-daemonsets
api=$(pgrep -of '^kube-apiserver ')
install "/opt/releases/$version"/kube{let,ctl} /usr/local/bin
systemctl daemon-reload
systemctl restart kubelet
# The 1.34 kubelet replaces every static pod. Going on before they are back would cost the quorum.
retry test ! -e "/proc/$api"
retry is_up
retry kubectl uncordon "$node"
