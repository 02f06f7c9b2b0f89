---
- name: facts | Gather the facts that the variables refer to
  day2.kubeadm._facts:
  delegate_to: "{{ __day2_fact_host }}"
  delegate_facts: true
  loop: "{{ __day2.needs_facts }}"
  loop_control:
    loop_var: __day2_fact_host

- name: facts | Read and check the variables again
  day2.kubeadm._start:
    has_facts: true
