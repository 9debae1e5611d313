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
  # All work on a target is done as its Cluster's identity.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
