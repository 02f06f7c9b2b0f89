---
summary: Bring kubelet settings, certificates, flags and the discovery file in line with the inventory
takes: [host, due, renewal, csr, etcd_flags, control_plane_flags, files, kubelet, serving, discovery, waits, draining,
        roll, turns, defer, persist]
changes: >-
  Everything that the roles kubelet, renew, etcd, control_plane and discovery change. Use the tags of those roles to
  select among them.
restarts: >-
  Kubelets with new settings first. Then, once and one host at a time, each process that has new flags or has not
  loaded the files that are on disk.
playbook:
  name: Bring the cluster in line with the inventory
