---
# What needs three etcd members: a roll under traffic, an undone turn, the quorum, defrag and replace_member.
platforms:
  - name: stacked
