---
# Added to kubeadm's configuration on emulated processors, which are some twenty times slower. With the defaults,
# probes and elections alone fill two cores, and the API server is never ready.
node:
  patches: {directory: /etc/kubernetes/patches}
  timeouts:
    controlPlaneComponentHealthCheck: 15m
    discovery: 15m
    kubeletHealthCheck: 15m
    kubernetesAPICall: 15m
    tlsBootstrap: 15m
probes:
  livenessProbe: {periodSeconds: 60, timeoutSeconds: 60}
  readinessProbe: {periodSeconds: 30, timeoutSeconds: 60}
  startupProbe: {periodSeconds: 30, timeoutSeconds: 60}
cluster:
  encryptionAlgorithm: ECDSA-P256
  etcd:
    local:
      extraArgs:
        - {name: heartbeat-interval, value: "500"}
        - {name: election-timeout, value: "5000"}
  apiServer:
    extraArgs:
      - {name: enable-priority-and-fairness, value: "false"}
      - {name: etcd-healthcheck-timeout, value: 30s}
      - {name: etcd-readycheck-timeout, value: 30s}
    extraEnvs:
      - {name: GOGC, value: "400"}
  controllerManager:
    extraArgs:
      - {name: controllers, value: "bootstrapsigner,csrapproving,csrsigning,root-ca-cert-publisher,serviceaccount"}
      - &lease {name: leader-elect-lease-duration, value: 150s}
      - &deadline {name: leader-elect-renew-deadline, value: 120s}
      - &retry {name: leader-elect-retry-period, value: 20s}
  scheduler:
    extraArgs: [*lease, *deadline, *retry]
