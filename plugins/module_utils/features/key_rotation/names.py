"""The kinds of key, and their notes on a host."""

# Two files in the state folder, each by kind: the stage of the rotation under way, and what outlasts a rotation.
NOTES, RECORDS = "key_rotation.json", "key_records.json"
# The file that names the run that may change the keys.
CLAIM = "key_claim.json"
# The goal of the moves that end a restore, and the stage in which the archive's keys go.
RESTORED = "restored"
ENCRYPTION, TOKENS = "encryption", "service-account"
PLAYBOOKS = {ENCRYPTION: "day2.kubeadm.encryption", TOKENS: "day2.kubeadm.rotate_sa_key"}
