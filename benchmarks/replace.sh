#!/bin/bash
# replace.sh NAME: on a peer, make room for a dead control-plane host, and print the command with which it joins.
set -eu
export KUBECONFIG=/etc/kubernetes/admin.conf
pki=/etc/kubernetes/pki
etcd() { etcdctl --cacert $pki/etcd/ca.crt --cert $pki/etcd/peer.crt --key $pki/etcd/peer.key --endpoints https://127.0.0.1:2379 "$@"; }

etcd member remove "$(etcd member list | grep ", $1," | cut -d, -f1)" >&2
kubectl delete node "$1" >&2
key=$(kubeadm init phase upload-certs --upload-certs | tail -1)
kubeadm token create --ttl 30m --print-join-command --certificate-key "$key"
