---
# The pod runs its host's programs, as the lab's workload does. It serves its volume and its Secret.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: sales}}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}, automountServiceAccountToken: false}
  - {apiVersion: example.com/v1, kind: Database, metadata: {name: orders, namespace: shop}, spec: {size: 3}}
  - {apiVersion: v1, kind: Secret, metadata: {name: login, namespace: shop}, stringData: {word: $word}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}, data: {colour: red}}
  - {apiVersion: v1, kind: ResourceQuota, metadata: {name: most, namespace: shop}, spec: {hard: {count/jobs.batch: "5"}}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: shop}}
  - apiVersion: v1
    kind: Secret
    metadata: {name: robot, namespace: shop, annotations: {kubernetes.io/service-account.name: robot}}
    type: kubernetes.io/service-account-token
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: "shop: who reads?", namespace: shop}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
    subjects: [{kind: ServiceAccount, name: robot, namespace: shop}]
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: disk}
    spec:
      capacity: {storage: 1Gi}
      accessModes: [ReadWriteOnce]
      persistentVolumeReclaimPolicy: Retain
      hostPath: {path: /srv/shop}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data, namespace: shop}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: v1
    kind: Service
    metadata: {name: web, namespace: shop}
    spec: {type: NodePort, selector: {shop: web}, ports: [{port: 80, targetPort: 8000}]}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      selector: {matchLabels: {shop: web}}
      template:
        metadata: {labels: {shop: web}}
        spec:
          nodeSelector: {kubernetes.io/hostname: $node}
          terminationGracePeriodSeconds: 1
          volumes:
            - {name: usr, hostPath: {path: /usr}}
            - {name: data, persistentVolumeClaim: {claimName: data}}
            - {name: login, secret: {secretName: login}}
          containers:
            - name: web
              image: $image
              command: [/usr/bin/python3, -c, "import socketserver as s, http.server as h; s.TCPServer(('', 8000), h.SimpleHTTPRequestHandler).serve_forever()"]
              workingDir: /www
              volumeMounts:
                - {name: usr, mountPath: /usr, readOnly: true}
                - {name: data, mountPath: /www/data}
                - {name: login, mountPath: /www/login}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: migration, namespace: shop}
    spec:
      template: &job
        spec:
          restartPolicy: Never
          volumes: [{name: usr, hostPath: {path: /usr}}]
          containers:
            - {name: job, image: $image, command: [/usr/bin/true], volumeMounts: [{name: usr, mountPath: /usr, readOnly: true}]}
  - {apiVersion: batch/v1, kind: Job, metadata: {name: later, namespace: shop}, spec: {suspend: true, template: *job}}
