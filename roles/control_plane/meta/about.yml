---
summary: Apply the flags of the API server, controller-manager and scheduler
takes: [host, control_plane_flags, files, waits, draining, roll, turns, defer, persist]
changes: >-
  The manifests of the API server, controller-manager and scheduler, the files that their flags name, and the
  kubeadm-config ConfigMap.
restarts: Each of those components that has new flags or has not loaded the files that are on disk, one host at a time.
playbook:
  name: Keep the control plane's flags right
