---
# For day2_maintenance_tasks on Debian and Ubuntu: upgrade everything but Kubernetes.
- name: Find the installed packages
  ansible.builtin.package_facts:

- name: Hold Kubernetes' own packages
  ansible.builtin.dpkg_selections:
    name: "{{ item }}"
    selection: hold
  loop: "{{ ['kubeadm', 'kubectl', 'kubelet', 'kubernetes-cni', 'cri-tools'] | select('in', ansible_facts.packages) }}"

- name: Upgrade the other packages
  ansible.builtin.apt:
    update_cache: true
    upgrade: dist
    lock_timeout: 300
  environment:
    # needrestart would restart etcd and the container runtime by itself.
    NEEDRESTART_SUSPEND: "1"
  register: upgraded

# Debian makes this file only where unattended-upgrades is installed. It also outlives a run that is killed here.
- name: Ask for a reboot, so that all that was upgraded is loaded  # noqa: no-handler
  ansible.builtin.file:
    path: /run/reboot-required
    state: touch
    mode: "0644"
  when: upgraded is changed
