---
# What all scenarios share. Each says only which layout of the lab it needs, and where its tests are.
prerun: false
driver:
  name: default
  options:
    managed: true
provisioner:
  name: ansible
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
verifier:
  name: testinfra
  options:
    v: true
    tb: short
    m: ${DAY2_TESTS:-not slow}
scenario:
  test_sequence: [create, verify, destroy]
