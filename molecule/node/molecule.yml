---
# Components' files, the kubelets' configuration, and their serving certificates.
platforms:
  - name: balanced
