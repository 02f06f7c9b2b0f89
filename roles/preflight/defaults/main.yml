---
# Written by `make docs` from roles/*/meta/about.yml, tools/interface.yml and the modules. Edit those.
day2_install_requirements: true
day2_restart_consumers:
  - kube-vip
day2_renew_before: 30d
day2_renew_kubelet_serving: false
day2_fail_on:
  - expired
  - invalid
  - missing
day2_backup_max_age: 7d
day2_force_renew: false
day2_rotate_keys: false
day2_required_flags: true
day2_restart_timeout: 300s
day2_allow_downtime: auto
day2_drain_grace: auto
day2_fence: true
day2_force_restart: false
day2_restart_policy: restart
day2_worker_batch: 10
day2_drain_timeout: 10m
day2_drain_may_lose: []
day2_drain_wait_for_budgets: []
day2_skip_backup: false
day2_ignore_preflight_errors: []
day2_reboot: auto
day2_reboot_timeout: 20m
day2_defer_restart: false
day2_persist_config: true
day2_timer_state: present
day2_timer_calendar: daily
day2_timer_random_delay: 1h
day2_timer_take_over: false
day2_restore_confirm: false
day2_force_restore: false
day2_skip_objects: []
day2_force_defrag: false
day2_force_replace: false
day2_force_retire: false
day2_restart_workloads: false
