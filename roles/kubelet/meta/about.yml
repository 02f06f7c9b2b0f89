---
summary: Apply the kubelets' configuration, and get them serving certificates from the cluster's CA
takes: [host, kubelet, serving, files, waits, draining, roll, turns, defer, persist]
changes: >-
  Each kubelet's config file, a kubeadm patch with the same fields, and the kubelet-config ConfigMap. The role also
  approves the kubelets' requests for serving certificates.
restarts: >-
  Each kubelet that has new settings or has not loaded the files that are on disk, on one node first and then in
  batches. No pod is restarted, but a node is drained for a setting that running pods do not survive.
playbook:
  name: Keep the kubelets' configuration and serving certificates right
