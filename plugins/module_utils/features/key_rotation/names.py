"""The kinds of key, and their notes on a host."""

# By kind: the rotation under way, as the stage machine describes it. And what is known beyond one.
NOTES, RECORDS = "key_rotation.json", "key_records.json"
ENCRYPTION, TOKENS = "encryption", "service-account"
PLAYBOOKS = {ENCRYPTION: "day2.kubeadm.encryption", TOKENS: "day2.kubeadm.rotate_sa_key"}
