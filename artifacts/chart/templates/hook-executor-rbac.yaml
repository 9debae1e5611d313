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
  # For the hooks that are awaited until they are healthy.
  - apiGroups: [extensions.convoy.kumodo.io]
    resources: [healthrulesets, globalhealthrulesets]
    verbs: [list]
  # For the credentials and CAs of agentless Clusters. The executor reads them by name, and does not list or watch them.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get]
  # The UID of kube-system distinguishes this installation from other installations that deploy to the same target
  # cluster.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  # convoy impersonates the ServiceAccount of a Cluster for its work on the target cluster.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
  {{- include "convoy.tokenRule" . | nindent 2 }}
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
