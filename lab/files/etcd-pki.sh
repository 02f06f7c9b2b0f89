#!/bin/bash
# etcd-pki.sh FOLDER SANS LEAF...: a CA and leaves with the names and extensions that Kubespray gives them.
set -eu
mkdir -p "$1"
cd "$1"
sans=$2
shift 2
umask 077
openssl req -x509 -newkey rsa:2048 -nodes -keyout ca-key.pem -out ca.pem -days 36500 -subj /CN=etcd-ca
for leaf; do
  openssl req -newkey rsa:2048 -nodes -keyout "$leaf-key.pem" -subj "/CN=etcd-$leaf" |
    openssl x509 -req -CA ca.pem -CAkey ca-key.pem -days 36500 -out "$leaf.pem" -extfile <(
      printf '%s\n' basicConstraints=CA:FALSE extendedKeyUsage=clientAuth,serverAuth "subjectAltName=$sans"
    )
  chmod 644 "$leaf.pem"
done
chmod 644 ca.pem
chmod 700 .
