# See docs/install.md for more about these values.

image:
  # The default is the name of the image that `make image` builds. Push that image to your own registry, and set its
  # repository here.
  repository: localhost/convoy
  # Defaults to the chart's appVersion. The tag may end in @sha256:DIGEST.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Fail before anything is changed if the API server could not start in this cluster: if its PVC would get no volume, or
# if its namespace does not allow apiserver.hostNetwork. "helm template" never checks this.
checkCluster: true

deployer:
  # The ClusterRole to bind, cluster-wide, to the ServiceAccount convoy-deployer. convoy deploys as this ServiceAccount
  # for each Cluster that has no spec.serviceAccountName. Anyone who can write a Release in the namespace of such a
  # Cluster can therefore use these permissions. If empty, no role is bound.
  clusterRole: ""

# The hosts that sources may use. The list also applies to hosts that a source refers to, such as in a redirect or a
# chart's download URL. Each entry has the form host, *.domain or host:port. If the list is empty, all hosts are
# allowed.
allowedSourceHosts: []

# The hosts that Notifiers may send to, in the same form. If the list is empty, allowedSourceHosts applies to Notifiers too.
allowedNotifierHosts: []

# Short-lived credentials. See docs/credentials.md.
credentials:
  # Allow both controllers to create tokens for ServiceAccounts. A Cluster with the auth type serviceAccountToken needs
  # this.
  serviceAccountTokens: true
  # The commands that Clusters and registries can use with the auth type plugin. Each entry has a name, a protocol
  # (execCredential or dockerCredentialHelper), a command, optional args and env, and the namespaces and hosts for which
  # it may be used. The list is stored in a ConfigMap, so do not put a secret in it.
  plugins: []
  # Annotations for the ServiceAccounts of both controllers, with which a cloud provider gives the plugins an identity.
  serviceAccountAnnotations: {}

roles:
  # Aggregate convoy's user-facing ClusterRoles into the built-in roles view, edit and admin.
  aggregate: true

# Create the GlobalHealthRuleSet convoy-default, and keep it equal to files/health-rules.yaml.
defaultHealthRules: true

triggers:
  # Serve the API group pullup.dev, and run convoy-webhook for it. Set this to false if Pullup is installed in the cluster.
  enabled: true
  # Accept unauthenticated calls to webhooks that have no secret.
  allowUnauthenticated: false
  # The name of a Secret in convoy's namespace. Its key "secret" is the default secret for each GitHubWebhook that does
  # not specify its own.
  githubSecret: ""
  # The names of the Secrets that convoy-webhook may read, in any namespace. If the list is empty, it may read all
  # Secrets. The list also applies to the webhooks of sources.
  secretNames: []

sourceWebhooks:
  # Run convoy-webhook for the sources that have spec.webhook, and allow it to list all sources. The default is the value
  # of triggers.enabled.
  enabled: null

storage:
  # The volume of the embedded etcd. Uninstalling the chart does not delete the PVC.
  volume:
    # Must be at least twice the API server's --embedded-etcd-quota (default 2Gi), plus 1Gi.
    size: 8Gi
    # null selects the cluster's default StorageClass, and "" selects no StorageClass.
    storageClassName: null
    # The name of an existing PVC to use. If it is set, the chart creates no PVC.
    existingClaim: ""
  # An external etcd. If endpoints are set, the API server does not run the embedded etcd, needs no volume, and can have
  # more than one replica.
  etcd:
    endpoints: []
    # The name of a Secret with the CA of etcd in ca.crt, and the client certificate in tls.crt and tls.key.
    tlsSecret: ""
  # To encrypt the stored data, set this to the name of a Secret with an EncryptionConfiguration in the key config.yaml.
  encryptionSecret: ""
  # The namespace of the Lease convoy-store. The API server uses this Lease to detect that its etcd data was lost or
  # rolled back. Choose a namespace that will not be deleted, or restored from a backup, together with that data.
  recordNamespace: kube-system

# The serving certificate of the API server. By default, Helm generates it on install and reuses it on upgrades.
certificate:
  certManager:
    enabled: false
    # The issuer must fill in ca.crt in the certificate's Secret. By default, the chart creates a self-signed CA as the
    # issuer.
    issuerRef: {}
  # To use your own certificate, set existingSecret to the name of a Secret with tls.crt and tls.key, and set caBundle
  # to the PEM certificate of the CA that signed it.
  existingSecret: ""
  caBundle: ""

# The ServiceMonitor and the PrometheusRule require the Prometheus Operator.
metrics:
  serviceMonitor: false
  prometheusRule: false
  # Labels to add to both objects, so that your Prometheus selects them.
  labels: {}

# Applies to all of convoy's Pods. If the cluster assigns user and group IDs, set runAsUser, runAsGroup and fsGroup to
# null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

# Applies to convoy's containers, and to each init container that has no securityContext.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# The number of parts into which both controllers divide the namespaces, from 1 to 32. The replicas of a controller share the
# shards evenly, so set controllerManager.replicas and hookExecutor.replicas to the same number. See docs/scaling.md.
shards: 1

# Each of the four components below also accepts extraArgs, env, volumes, volumeMounts, initContainers, podLabels,
# podAnnotations, nodeSelector, tolerations, affinity and priorityClassName.
apiserver:
  replicas: 1
  # The port to which kube-apiserver connects. The firewall of a private GKE cluster allows 10250.
  port: 8443
  # Listen on the node's network. Use this if kube-apiserver cannot reach Pod addresses, as on EKS with an overlay
  # network. The port must then be free on the node. kube-apiserver never connects to the other programs, so they have no
  # such value.
  hostNetwork: false
  # Defaults to ClusterFirstWithHostNet with hostNetwork, and to ClusterFirst without it.
  dnsPolicy: ""
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}

controllerManager:
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    # In addition to the controllers, the container runs up to four render processes for syncs and two for diffs.
    # Each may use 1 GiB.
    limits: {memory: 7Gi}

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
