---
summary: Install a systemd timer that renews certificates without Ansible
takes: [host, due, renewal, waits, draining, roll, turns, timer, recipients, archives, serving, cluster_name]
changes: The units day2-renew.timer and day2-renew.service, and their program under /var/lib/day2.
restarts: Nothing at installation. When the timer fires, it restarts the components whose certificates it has renewed.
undo: Run the role with `day2_timer_state=absent`.
playbook:
  name: Install unattended renewal
