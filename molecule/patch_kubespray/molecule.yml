---
# A patch upgrade on Kubespray's layout, whose etcd stays as it is.
platforms:
  - name: kubespray-behind
