# Together, these Applications set each field in fields.txt to a value that affects the result of the import.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: chart
  namespace: argocd
  labels: {team: shop}
  finalizers: [resources-finalizer.argocd.argoproj.io/background]
spec:
  project: retail
  destination: {server: "https://kubernetes.default.svc", namespace: shop}
  info: [{name: runbook, value: "https://wiki.example.com/shop"}]
  revisionHistoryLimit: 3
  ignoreDifferences:
    - group: apps
      kind: Deployment
      name: web
      namespace: shop
      jsonPointers: [/spec/replicas]
      jqPathExpressions: [".spec.template.spec.containers[].resources"]
      managedFieldsManagers: [autoscaler]
  sources:
    - repoURL: https://charts.example.com/
      chart: shop
      targetRevision: 1.2.*
      helm:
        releaseName: store
        skipCrds: true
        skipSchemaValidation: true
        passCredentials: true
        version: v3
        fileParameters: [{name: motd, path: $config/motd.txt}]
        parameters: [{name: tag, value: "1", forceString: true}, {name: tag, value: "2"}]
        valuesObject: {replicas: 3, id: 9007199254740993, sidecar: null}
        valueFiles: [values-prod.yaml, $config/shop/*.yaml]
        ignoreMissingValueFiles: true
    - {repoURL: "https://git.example.com/retail/config.git", targetRevision: main, ref: config}
    - repoURL: https://git.example.com/retail/config
      path: extras
      helm:
        values: |
          # A comment.
          enabled: yes
  syncPolicy:
    automated: {prune: true, selfHeal: true, allowEmpty: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true, PruneLast=true]
    managedNamespaceMetadata: {labels: {tier: web}, annotations: {owner: shop}}
    retry: {limit: 2, backoff: {duration: "10", factor: 3, maxDuration: 1m}}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: overlay}
spec:
  destination: {name: edge}
  source:
    repoURL: git@git.example.com:retail/overlays.git
    path: prod
    kustomize:
      version: v4
      namespace: moved
      namePrefix: a-
      nameSuffix: -z
      images: ["web:$ARGOCD_APP_REVISION_SHORT"]
      replicas: [{name: web, count: "2"}]
      components: [../tls]
      commonLabels: {team: shop}
      labelWithoutSelector: true
      forceCommonLabels: true
      commonAnnotations: {price: $$5}
      commonAnnotationsEnvsubst: true
      forceCommonAnnotations: true
      patches:
        - path: rename.yaml
          options: {allowNameChange: true}
        - patch: '[{"op": "remove", "path": "/spec/replicas"}]'
          target: {group: apps, version: v1, kind: Deployment, name: web, namespace: shop, labelSelector: a=b, annotationSelector: c=d}
operation:
  initiatedBy: {username: ada, automated: true}
  info: [{name: why, value: "it's late"}]
  retry: {limit: 1, backoff: {duration: 1s, factor: 4, maxDuration: 9s}}
  sync:
    autoHealAttemptsCount: 2
    dryRun: true
    prune: true
    revision: v2
    resources: [{group: apps, kind: Deployment, name: web, namespace: shop}]
    syncOptions: [Validate=false]
    syncStrategy: {apply: {force: true}}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: plain}
spec:
  destination: {server: "https://edge.example.com:6443", namespace: shop}
  source:
    repoURL: https://git.example.com/retail/config.git
    path: .
    directory:
      recurse: true
      include: "*.jsonnet"
      exclude: "{test,docs}/*"
      jsonnet:
        libs: [vendor]
        tlas: [{name: replicas, value: "2", code: true}]
        extVars: [{name: debug, value: "false", code: true}]
  syncPolicy:
    automated: {}
operation:
  sync:
    dryRun: true
    manifests: ["{apiVersion: v1, kind: ConfigMap, metadata: {name: by-hand}}"]
    syncStrategy: {hook: {force: true}}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: plugged}
spec:
  destination: {name: in-cluster}
  source:
    repoURL: oci://registry.example.com/retail/bundle
    targetRevision: stable
    path: app
    plugin:
      name: tanka
      env: [{name: KUBE, value: $KUBE_VERSION}]
      parameters: [{name: text, string: a}, {name: list, array: [b]}, {name: table, map: {c: d}}]
operation:
  sync:
    sources: [{repoURL: registry.example.com/retail, chart: shop, targetRevision: 1.0.0}]
    revisions: [0.9.0]
