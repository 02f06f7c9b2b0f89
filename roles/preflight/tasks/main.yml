---
# The other roles import settings.yml alone. Their first call provides the libraries, which saves a round trip.
- name: Prepare the host
  tags: [day2_preflight]
  block:
    - name: Read the settings
      ansible.builtin.import_tasks: settings.yml
      vars:
        __day2_operation: preflight

    - name: Provide the Python libraries
      day2.kubeadm.cert_check:
        controller: {for_role: true}

    - name: Sum up
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
