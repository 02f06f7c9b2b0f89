#!/bin/bash
# boot.sh NAME FOLDER NETWORK_NAMESPACE: run one host until it is switched off.
set -eu
name=$1 folder=$2 network=$3

# Kubelets must not see each other, so a host has its own cgroup in every hierarchy.
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
  # With cgroup v2, only systemd can hand controllers down, and only to a group that this script is not in.
  hierarchies=
  scope="systemd-run --quiet --collect --scope --property=Delegate=yes --slice=${name%%-*} --unit=$name"
else
  hierarchies=$(findmnt -rn -t cgroup,cgroup2 -o TARGET)
  scope=
fi
for hierarchy in $hierarchies; do
  group=$hierarchy/$name
  mkdir -p "$group"
  if [ -f "$hierarchy/cpuset.mems" ]; then
    cat "$hierarchy/cpuset.cpus" > "$group/cpuset.cpus"
    cat "$hierarchy/cpuset.mems" > "$group/cpuset.mems"
  fi
  echo $$ > "$group/cgroup.procs"
done

# Overlays do not nest, so containerd and the kubelet get plain folders. Status 133 asks for a reboot.
status=133
while [ $status = 133 ]; do
  # A kubelet waits most of a minute for the cgroups of containers from before the reboot.
  for hierarchy in $hierarchies; do
    find "$hierarchy/$name" -mindepth 1 -depth -type d -delete 2>/dev/null || true
  done
  while [ -n "$scope" ] && [ "$(systemctl show -P LoadState "$name.scope")" = loaded ]; do sleep 0.2; done
  status=0
  $scope systemd-nspawn --quiet --boot --register=no --keep-unit --capability=all --machine="$name" \
    --hostname="${name#*-}" --directory="$folder/root" --network-namespace-path="$network" \
    --resolv-conf=off --timezone=off --console=passive --system-call-filter='@keyring bpf' \
    ${DAY2_LAB_PYTHON:+--bind-ro="$DAY2_LAB_PYTHON"} \
    --bind="$folder/disk/containerd:/var/lib/containerd" --bind="$folder/disk/kubelet:/var/lib/kubelet" || status=$?
done
