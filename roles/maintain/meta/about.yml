---
summary: Drain each host, run your tasks on it, reboot it and prove it
takes: [host, maintenance, waits, draining, turns]
changes: Whatever day2_maintenance_tasks changes. Pods move to other nodes.
restarts: >-
  Each host that is due, as day2_reboot says. etcd and control-plane hosts go one at a time, and workers in batches. Even
  with no reboot, a control-plane host's kubelet and API server are stopped while the tasks run.
undo: Nothing that the tasks do is undone. A host whose task fails is put back into service, and no later host is touched.
playbook:
  name: Patch and reboot the hosts, one after another
