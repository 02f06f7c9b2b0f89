---
- name: file | Ask a control-plane host for the API's address and CA
  day2.kubeadm._find_cluster:
    last: "{{ __day2.control_plane[-1] }}"
  delegate_to: "{{ __day2_source }}"
  loop: "{{ __day2.control_plane }}"
  loop_control:
    loop_var: __day2_source
  register: __day2_cluster

- name: file | Verify and write the discovery file
  day2.kubeadm.discovery_kubeconfig:
    path: "{{ __day2.discovery.path }}"
    server: "{{ __day2.discovery.server or __day2_cluster.results[-1].server }}"
    ca_data: "{{ __day2_cluster.results[-1].ca_data }}"
    token: "{{ __day2.discovery.token or omit }}"
    api_port: "{{ __day2_cluster.results[-1].port }}"
    api_servers: "{{ __day2.api_servers }}"
