---
summary: Validate the variables, and install the Python libraries that hosts need
takes: [host]
changes: The role installs cryptography and PyYAML where they are missing. The other roles do this by themselves.
restarts: Nothing.
undo: Remove the packages, or /var/lib/day2/lib.
playbook: false
