#!/bin/bash
# boot.sh NAME FOLDER NETWORK_NAMESPACE RELEASES: run one host until it is switched off.
set -eu
name=$1 folder=$2 network=$3 releases=$4

# Kubelets must not see each other, so a host has its own cgroup in every hierarchy. It lies below the caller's, whose
# limits therefore still hold.
groups=()
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
  # With cgroup v2, a group that has processes cannot hand controllers down. So the host joins the caller's slice.
  scope="systemd-run --quiet --collect --scope --property=Delegate=yes --slice-inherit --unit=$name"
else
  scope=
  for hierarchy in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do
    own=$(dirname "$(grep -rlxs --include=cgroup.procs $$ "$hierarchy" | head -n1)")
    [ "$own" != . ] || { echo "This process is in no cgroup under $hierarchy." >&2; exit 1; }
    mkdir -p "$own/$name"
    if [ -f "$own/cpuset.mems" ]; then
      cat "$own/cpuset.cpus" > "$own/$name/cpuset.cpus"
      cat "$own/cpuset.mems" > "$own/$name/cpuset.mems"
    fi
    echo $$ > "$own/$name/cgroup.procs"
    groups+=("$own/$name")
  done
fi

# A pod network needs /proc/sys/net, which is the host's own namespace's. The rest of /proc/sys stays read-only.
export SYSTEMD_NSPAWN_API_VFS_WRITABLE=network

# Overlays do not nest, so containerd and the kubelet get plain folders. Status 133 asks for a reboot.
status=133
while [ $status = 133 ]; do
  # A kubelet waits most of a minute for the cgroups of containers from before the reboot.
  for group in "${groups[@]}"; do
    find "$group" -mindepth 1 -depth -type d -delete 2>/dev/null || true
  done
  while [ -n "$scope" ] && [ "$(systemctl show -P LoadState "$name.scope")" = loaded ]; do sleep 0.2; done
  status=0
  $scope systemd-nspawn --quiet --boot --register=no --keep-unit --capability=all --machine="$name" \
    --hostname="${name#*-}" --directory="$folder/root" --network-namespace-path="$network" \
    --resolv-conf=off --timezone=off --console=passive --system-call-filter='@keyring bpf' \
    --bind-ro="$releases:/opt/releases" ${DAY2_LAB_PYTHON:+--bind-ro="$DAY2_LAB_PYTHON"} \
    --bind="$folder/disk/containerd:/var/lib/containerd" --bind="$folder/disk/kubelet:/var/lib/kubelet" || status=$?
done
