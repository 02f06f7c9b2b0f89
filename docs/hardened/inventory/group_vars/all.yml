---
# For TLS 1.2: forward secrecy and authenticated encryption only. TLS 1.3 has nothing else.
ciphers:
  - TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256
  - TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
  - TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256
  - TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
  - TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
  - TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256

day2_encryption: enabled

day2_files:
  - path: /etc/kubernetes/audit-policy.yaml
    content:
      apiVersion: audit.k8s.io/v1
      kind: Policy
      omitStages: [RequestReceived]
      rules:
        # Heartbeats would drown all else.
        - level: None
          nonResourceURLs: [/healthz*, /livez*, /readyz*]
        - level: None
          resources:
            - {group: coordination.k8s.io, resources: [leases]}
        # A change of who may do what is logged in full.
        - level: RequestResponse
          verbs: [create, update, patch, delete, deletecollection]
          resources:
            - group: rbac.authorization.k8s.io
        # Of the rest, who did what. Bodies may hold secrets.
        - level: Metadata

day2_apiserver_extra_args:
  audit-policy-file: /etc/kubernetes/audit-policy.yaml
  audit-log-path: /var/log/kubernetes/audit/api.log
  audit-log-maxage: 30
  audit-log-maxbackup: 10
  audit-log-maxsize: 100
  kubelet-certificate-authority: /etc/kubernetes/pki/ca.crt
  profiling: false
  tls-min-version: VersionTLS12
  tls-cipher-suites: "{{ ciphers | join(',') }}"

day2_apiserver_extra_volumes:
  - name: audit-log
    hostPath: /var/log/kubernetes/audit
    mountPath: /var/log/kubernetes/audit
    pathType: DirectoryOrCreate

day2_controller_manager_extra_args: &others
  profiling: false
  tls-min-version: VersionTLS12
  tls-cipher-suites: "{{ ciphers | join(',') }}"

day2_scheduler_extra_args: *others

day2_etcd_extra_args:
  cipher-suites: "{{ ciphers | join(',') }}"

day2_kubelet_serving: cluster

day2_kubelet_config:
  authentication:
    anonymous: {enabled: false}
  authorization: {mode: Webhook}
  readOnlyPort: 0
  enableProfilingHandler: false
  enableDebugFlagsHandler: false
  podPidsLimit: 4096
  tlsMinVersion: VersionTLS12
  tlsCipherSuites: "{{ ciphers }}"
