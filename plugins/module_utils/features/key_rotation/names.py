"""The kinds of key, and their notes on a host."""

# By kind: the rotation under way, as the stage machine describes it. And what is known beyond one.
NOTES, RECORDS = "key_rotation.json", "key_records.json"
# The run that may change the keys.
CLAIM = "key_claim.json"
# The goal of the moves that end a restore, and the stage in which the archive's keys go.
RESTORED = "restored"
ENCRYPTION, TOKENS = "encryption", "service-account"
PLAYBOOKS = {ENCRYPTION: "day2.kubeadm.encryption", TOKENS: "day2.kubeadm.rotate_sa_key"}
