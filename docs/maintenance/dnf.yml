---
# For day2_maintenance_tasks on RHEL, Fedora and their kin: upgrade everything but Kubernetes.
- name: Install the plugin that tells whether a reboot is needed
  ansible.builtin.dnf:
    name: dnf-plugins-core
    state: present

- name: Upgrade the packages, apart from Kubernetes' own
  ansible.builtin.dnf:
    name: "*"
    state: latest
    update_only: true
    update_cache: true
    exclude: [kubeadm, kubectl, kubelet, kubernetes-cni, cri-tools]
    lock_timeout: 300
