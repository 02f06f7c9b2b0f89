---
# The lab has no registry, so these pods run their host's programs in the smallest image.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: kube-proxy, namespace: kube-system}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: kube-proxy}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-proxier"}
    subjects: [{kind: ServiceAccount, name: kube-proxy, namespace: kube-system}]
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: kube-proxy, namespace: kube-system}
    spec:
      selector: {matchLabels: {app: kube-proxy}}
      template:
        metadata: {labels: {app: kube-proxy}}
        spec:
          serviceAccountName: kube-proxy
          hostNetwork: true
          tolerations: [{operator: Exists}]
          volumes: &programs
            - {name: usr, hostPath: {path: /usr}}
            # nft needs it, to list kube-proxy's rules as they were written.
            - {name: protocols, hostPath: {path: /etc/protocols}}
          containers:
            - name: kube-proxy
              image: $image
              # The zeros keep it from changing the real kernel's settings.
              command:
                - /usr/local/bin/kube-proxy
                - --proxy-mode=nftables
                - --conntrack-max-per-core=0
                - --conntrack-tcp-timeout-established=0
                - --conntrack-tcp-timeout-close-wait=0
                - --oom-score-adj=0
              env:
                - {name: PATH, value: "/usr/sbin:/usr/bin"}
                - {name: KUBERNETES_SERVICE_HOST, value: $vip}
                - {name: KUBERNETES_SERVICE_PORT, value: "$port"}
              securityContext: {capabilities: {add: [NET_ADMIN]}}
              volumeMounts: &mounts
                - {name: usr, mountPath: /usr, readOnly: true}
                - {name: protocols, mountPath: /etc/protocols, readOnly: true}

  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: workload, namespace: default}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: workload, namespace: default}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
    subjects: [{kind: ServiceAccount, name: workload, namespace: default}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: workload, namespace: default}
    spec:
      replicas: 2
      selector: {matchLabels: {app: workload}}
      template:
        metadata: {labels: {app: workload}}
        spec:
          serviceAccountName: workload
          terminationGracePeriodSeconds: 1
          volumes: *programs
          containers:
            - name: workload
              image: $image
              command: [/usr/bin/python3, -c, $program]
              volumeMounts: *mounts
