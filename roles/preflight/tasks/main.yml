---
# The other roles import settings.yml alone. Their first module provides the libraries, which saves a round trip.
- name: Prepare the host
  tags: [day2_preflight]
  block:
    - name: Read the settings
      ansible.builtin.import_tasks: settings.yml

    - name: Provide the Python libraries
      day2.kubeadm.cert_check:
        paths: []
      when: __day2.parts | length > 0
