---
# A Kubespray inventory as people write it, with secrets in it, and a worker that lies.
platforms:
  - name: kubespray
