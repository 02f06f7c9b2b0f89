"""The flags that mean something to a simulated process."""

# With AT_START a component exits at once. With LATER an API server takes no token, and a scheduler exits once it leads.
FATAL, AT_START, LATER = "fatal", "at-start", "later"
KEYS = "encryption-provider-config"
SIGNING, VERIFYING = "service-account-signing-key-file", "service-account-key-file"
DRAINING = {"shutdown-delay-duration": "5s", "shutdown-send-retry-after": "true"}
