# docs/install.md explains these.

image:
  # What `make image` builds by default. Push it to a registry of yours, and name it here.
  repository: localhost/convoy
  # The default is the chart's appVersion. It may end in @sha256:DIGEST.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

deployer:
  # The rights, in the whole cluster, of a Cluster that names no ServiceAccount. Whoever may write a Release
  # beside such a Cluster has them too. Empty binds none.
  clusterRole: ""

# The only hosts that sources may name or lead to, each as host, *.domain or host:port. Empty allows any.
allowedSourceHosts: []

roles:
  # Fold the roles to hand out into Kubernetes' view, edit and admin.
  aggregate: true

# Keep the GlobalHealthRuleSet convoy-default as files/health-rules.yaml has it.
defaultHealthRules: true

triggers:
  # Serve the group pullup.dev, and run convoy-webhook. Turn it off where Pullup itself is installed.
  enabled: true
  # Let anyone call a webhook that has no secret.
  allowUnauthenticated: false
  # A Secret, in convoy's namespace, whose key secret is that of each GitHubWebhook which names none.
  githubSecret: ""
  # The only names of Secrets that convoy-webhook may read, in any namespace. Empty allows any.
  secretNames: []

storage:
  # The embedded etcd's volume. Uninstalling leaves the claim.
  volume:
    # Twice the API server's --embedded-etcd-quota (2Gi), and 1Gi more, is the least.
    size: 8Gi
    # Null is the cluster's default class, and "" is no class.
    storageClassName: null
    # A claim of your own, in place of the chart's.
    existingClaim: ""
  # With endpoints, the API server embeds no etcd, needs no volume and may have several replicas.
  etcd:
    endpoints: []
    # A Secret with ca.crt, and the client's tls.crt and tls.key.
    tlsSecret: ""
  # A Secret whose key config.yaml is an EncryptionConfiguration.
  encryptionSecret: ""
  # The namespace of the Lease convoy-store, by which the API server notices a lost or rolled-back store.
  # It must not be lost, or be restored from a backup, together with the store.
  recordNamespace: kube-system

# By default Helm makes the API server's certificate once, and keeps it over upgrades.
certificate:
  certManager:
    enabled: false
    # An issuer that fills in ca.crt. The default is a CA made for the purpose.
    issuerRef: {}
  # A Secret of your own with tls.crt and tls.key, and the PEM of the CA that signed it.
  existingSecret: ""
  caBundle: ""

# These need the Prometheus operator.
metrics:
  serviceMonitor: false
  prometheusRule: false
  # Labels on both, for a Prometheus to select them by.
  labels: {}

# For all Pods. Set the three IDs to null where the cluster assigns them.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

# For the programs' containers, and each init container that has none.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# Each program also takes extraArgs, env, volumes, volumeMounts, initContainers, podLabels, podAnnotations,
# nodeSelector, tolerations, affinity and priorityClassName.
apiserver:
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}

controllerManager:
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    # Up to four renders of 1 GiB each run beside the controllers.
    limits: {memory: 5Gi}

hookExecutor:
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 1Gi}

webhook:
  replicas: 1
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 1Gi}
