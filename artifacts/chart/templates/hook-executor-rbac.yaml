{{ include "convoy.identity" (list . "convoy-hook-executor" "convoy-hook-executor") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convoy-hook-executor
rules:
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases, clusters]
    verbs: [get, list, watch]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/status]
    verbs: [update]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releaserevisions]
    verbs: [get]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [hookruns]
    verbs: [get, list, create, update, patch, delete]
  # The credentials and CAs of agentless Clusters. They are read by name, and neither listed nor watched.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get]
  # Its UID tells this installation from others that deliver to the same cluster.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  # All work on a target is done as its Cluster's identity.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
