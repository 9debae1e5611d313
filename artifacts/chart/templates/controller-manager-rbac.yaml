{{ include "convoy.identity" (list . "convoy-controller-manager" "convoy-controller-manager") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convoy-controller-manager
rules:
  # patch takes finalizers off; delete serves a Cluster's pruneReleases.
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases]
    verbs: [get, list, watch, patch, delete]
  # Admission asks for this of whoever takes the finalizer off a Release with delete hooks.
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/hookaction]
    verbs: [create]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [clusters]
    verbs: [get, list, watch, patch]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/status, clusters/status]
    verbs: [update]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releaserevisions]
    verbs: [get, create, patch, delete]
  - apiGroups: [source.convoy.kumodo.io]
    resources: [gitrepositories, helmregistries, ociregistries]
    verbs: [get, list, watch]
  - apiGroups: [source.convoy.kumodo.io]
    resources: [gitrepositories/status, helmregistries/status, ociregistries/status]
    verbs: [update]
  - apiGroups: [extensions.convoy.kumodo.io]
    resources: [healthrulesets, globalhealthrulesets]
    verbs: [get, list, watch]
  # Credentials, CAs, values and mutations. Only their metadata is listed and watched, which RBAC cannot say.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get, list, watch]
  # Whether a Release's namespace is being deleted.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # All work on a target is done as its Cluster's identity, and a Cluster is Ready only if that exists.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, impersonate]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  {{- if (.Values.triggers).enabled }}
  - apiGroups: [pullup.dev]
    resources: [triggers, httpwebhooks, githubwebhooks]
    verbs: [get, list, watch]
  # update copies a Trigger's patches; delete serves its ttl.
  - apiGroups: [pullup.dev]
    resources: [resourcetemplates]
    verbs: [get, list, watch, update, delete]
  - apiGroups: [pullup.dev]
    resources: [resourcetemplates/status, httpwebhooks/status, githubwebhooks/status]
    verbs: [update]
  # A push event has a repository polled, by an annotation.
  - apiGroups: [source.convoy.kumodo.io]
    resources: [gitrepositories]
    verbs: [patch]
  {{- end }}
