---
apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Cluster
metadata:
  name: edge
  namespace: apps
spec:
  agentless:
    auth:
      kubeconfig:
        secretRef:
          key: kubeconfig
          name: edge
      type: kubeconfig
  connectionMode: agentless
---
apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Cluster
metadata:
  name: edge-example-com-6443-a5ehds
  namespace: apps
spec:
  agentless:
    auth:
      kubeconfig:
        secretRef:
          key: kubeconfig
          name: edge-example-com-6443-a5ehds
      type: kubeconfig
    server: https://edge.example.com:6443
  connectionMode: agentless
---
apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Cluster
metadata:
  name: in-cluster
  namespace: apps
spec:
  connectionMode: inCluster
---
apiVersion: source.convoy.kumodo.io/v1alpha1
kind: GitRepository
metadata:
  name: config-yk3uyr
  namespace: apps
spec:
  url: https://git.example.com/retail/config.git
---
apiVersion: source.convoy.kumodo.io/v1alpha1
kind: GitRepository
metadata:
  name: overlays-df7bj6
  namespace: apps
spec:
  auth:
    sshKey:
      knownHostsRef:
        key: known_hosts
        name: overlays-df7bj6
      sshKeyRef:
        key: ssh-privatekey
        name: overlays-df7bj6
    type: sshKey
  url: git@git.example.com:retail/overlays.git
---
apiVersion: source.convoy.kumodo.io/v1alpha1
kind: HelmRegistry
metadata:
  name: charts-example-com-nts6vv
  namespace: apps
spec:
  passCredentials: true
  url: https://charts.example.com
---
apiVersion: source.convoy.kumodo.io/v1alpha1
kind: OCIRegistry
metadata:
  name: registry-example-com-jle5nx
  namespace: apps
spec:
  url: oci://registry.example.com/retail
---
apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Release
metadata:
  labels:
    convoy.kumodo.io/project: retail
    team: shop
  name: chart
  namespace: apps
spec:
  additional:
  - content:
      compatibility: ArgoCD
      helm:
        dependencyMode: resolve
        path: extras
        values:
        - inline:
            enabled: true
          type: inline
      type: helm
    source:
      gitRepository:
        name: config-yk3uyr
      type: gitRepository
  clusterRef:
    name: in-cluster
  content:
    compatibility: ArgoCD
    helm:
      releaseName: store
      skipCRDs: true
      skipSchemaValidation: true
      values:
      - file:
          optional: true
          path: values-prod.yaml
        type: file
      - gitRepository:
          name: config-yk3uyr
          optional: true
          paths:
          - shop/*.yaml
          ref:
            revision: main
        type: gitRepository
      - inline:
          id: 9007199254740993
          replicas: 3
          sidecar: null
        type: inline
      - set:
          name: sidecar
          value: "null"
        type: set
      - set:
          name: tag
          value: "2"
        type: set
      - set:
          forceString: true
          name: tag
          value: "1"
        type: set
      - set:
          fromFile: motd.txt
          gitRepository:
            name: config-yk3uyr
            ref:
              revision: main
          name: motd
        type: set
    type: helm
  healthAssessment:
    globalRuleSetSelector:
      matchLabels:
        convoy.kumodo.io/default: "true"
  ignoreDifferences:
  - group: apps
    jqPathExpressions:
    - .spec.template.spec.containers[].resources
    jsonPointers:
    - /spec/replicas
    kind: Deployment
    managedFieldsManagers:
    - autoscaler
    name: web
    namespace: shop
  info:
  - name: runbook
    value: https://wiki.example.com/shop
  retentionPolicy:
    keepHistory: 3
  source:
    helmRegistry:
      chart:
        name: shop
        version: 1.2.*
      name: charts-example-com-nts6vv
    type: helmRegistry
  syncPolicy:
    automatic: true
    createNamespace:
      annotations:
        owner: shop
      labels:
        tier: web
    options:
      pruneAfterHealthy: true
    prune:
      allowEmpty: true
      includeNamespaces: true
      orphaned: true
    retryBackoff:
      factor: 3
      initial: 10s
      limit: 2
      max: 1m0s
    selfHeal: true
  targetNamespace: shop
---
apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Release
metadata:
  labels:
    convoy.kumodo.io/project: default
  name: overlay
  namespace: apps
spec:
  clusterRef:
    name: edge
  content:
    compatibility: ArgoCD
    kustomize:
      commonAnnotations:
        price: $5
      commonAnnotationsEnvsubst: true
      commonLabels:
        team: shop
      components:
      - ../tls
      forceCommonAnnotations: true
      forceCommonLabels: true
      images:
      - web:$ARGOCD_APP_REVISION_SHORT
      labelWithoutSelector: true
      namePrefix: a-
      nameSuffix: -z
      namespace: moved
      patches:
      - options:
          allowNameChange: true
        path: rename.yaml
      - patch: '[{"op": "remove", "path": "/spec/replicas"}]'
        target:
          annotationSelector: c=d
          group: apps
          kind: Deployment
          labelSelector: a=b
          name: web
          namespace: shop
          version: v1
      path: prod
      replicas:
      - count: "2"
        name: web
    type: kustomize
  deletionPolicy:
    keepWorkloads: true
  healthAssessment:
    globalRuleSetSelector:
      matchLabels:
        convoy.kumodo.io/default: "true"
  source:
    gitRepository:
      name: overlays-df7bj6
    type: gitRepository
  syncPolicy:
    prune:
      includeNamespaces: true
    retryBackoff:
      limit: 0
---
apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Release
metadata:
  labels:
    convoy.kumodo.io/project: default
  name: plain
  namespace: apps
spec:
  clusterRef:
    name: edge-example-com-6443-a5ehds
  content:
    compatibility: ArgoCD
    manifests:
      exclude: '{test,docs}/*'
      include: '*.jsonnet'
      jsonnet:
        extVars:
        - code: true
          name: debug
          value: "false"
        libs:
        - vendor
        tla:
        - code: true
          name: replicas
          value: "2"
      paths:
      - .
      recurse: true
    type: manifests
  deletionPolicy:
    keepWorkloads: true
  healthAssessment:
    globalRuleSetSelector:
      matchLabels:
        convoy.kumodo.io/default: "true"
  source:
    gitRepository:
      name: config-yk3uyr
    type: gitRepository
  syncPolicy:
    automatic: true
    prune:
      includeNamespaces: true
    retryBackoff:
      limit: 5
      max: 3m0s
    selfHeal: false
  targetNamespace: shop
---
apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Release
metadata:
  labels:
    convoy.kumodo.io/project: default
  name: plugged
  namespace: apps
spec:
  clusterRef:
    name: in-cluster
  content:
    compatibility: ArgoCD
    plugin:
      env:
      - name: KUBE
        value: $KUBE_VERSION
      name: tanka
      parameters:
      - name: text
        string: a
      - array:
        - b
        name: list
      - map:
          c: d
        name: table
      path: app
    type: plugin
  deletionPolicy:
    keepWorkloads: true
  healthAssessment:
    globalRuleSetSelector:
      matchLabels:
        convoy.kumodo.io/default: "true"
  source:
    ociRegistry:
      artifact:
        name: bundle
        version: stable
      name: registry-example-com-jle5nx
    type: ociRegistry
  syncPolicy:
    prune:
      includeNamespaces: true
    retryBackoff:
      limit: 0
