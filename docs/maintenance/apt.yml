---
# For day2_maintenance_tasks on Debian and Ubuntu: upgrade everything but Kubernetes.
- name: Find the installed packages
  ansible.builtin.command: dpkg-query --show --showformat '${Package}\n'
  register: installed
  changed_when: false
  check_mode: false

- name: Hold Kubernetes' own packages
  ansible.builtin.dpkg_selections:
    name: "{{ item }}"
    selection: hold
  loop: "{{ ['kubeadm', 'kubectl', 'kubelet', 'kubernetes-cni', 'cri-tools'] | select('in', installed.stdout_lines) }}"

- name: Upgrade the other packages
  ansible.builtin.apt:
    update_cache: true
    upgrade: dist
    lock_timeout: 300
  environment:
    # needrestart would restart etcd and the container runtime by itself.
    NEEDRESTART_SUSPEND: "1"
  register: upgraded

# Debian itself makes this file only where unattended-upgrades is installed.
- name: Ask for a reboot, so that all that was upgraded is loaded
  ansible.builtin.file:
    path: /run/reboot-required
    state: touch
    mode: "0644"
  when: upgraded is changed
