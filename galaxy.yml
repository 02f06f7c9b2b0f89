---
namespace: day2
name: kubeadm
version: 1.4.0
readme: README.md
description: Keep a running kubeadm or Kubespray cluster's certificates, etcd and flags right, without an outage
authors:
  - The day2.kubeadm contributors
license:
  - GPL-3.0-or-later
tags: [infrastructure, security, linux, kubernetes, kubeadm, kubespray, etcd, certificates]
repository: https://example.org/day2/kubeadm
dependencies: {}
build_ignore:
  - .*
  - "*.tar.gz"
  - "*__pycache__"
  - Makefile
  - benchmarks
  - lab
  - molecule
  - pyproject.toml
  - requirements
  - run
  - tests
  - tools
