---
- name: Keep the kubelets' configuration and serving certificates right
  tags: [day2_kubelet]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [kubelet]

    - name: Roll the kubelets
      ansible.builtin.import_tasks: wanted.yml
