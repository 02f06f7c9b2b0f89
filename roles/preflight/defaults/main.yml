---
# For all of the collection's roles. docs/reference.md describes them, and those that have no default.
day2_renew_before: 30d
day2_force_renew: false
day2_force_restart: false
day2_rotate_keys: false
day2_renew_kubelet_serving: false
day2_required_flags: true
day2_persist_config: true
day2_fail_on: [expired, invalid, missing]
day2_restart_timeout: 300s
day2_drain_grace: 2s
day2_fence: true
day2_restart_policy: restart
day2_restart_consumers: [kube-vip]
day2_allow_downtime: auto
day2_defer_restart: false
day2_worker_batch: 10
day2_install_requirements: true
