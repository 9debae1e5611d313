{{/* The head of a role to hand out: a list of the root context, its name, and the role of Kubernetes that it is folded into. */}}
{{- define "convoy.userRole" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ index . 1 }}
  {{- if (first .).Values.roles.aggregate }}
  labels:
    rbac.authorization.k8s.io/aggregate-to-{{ index . 2 }}: "true"
  {{- end }}
{{- end }}

{{/* Resources are listed one by one, so that a new one is private until someone has thought about it. */}}
{{- define "convoy.viewerRules" -}}
- apiGroups: [core.convoy.kumodo.io]
  resources: [releases, clusters]
  verbs: [get, list, watch]
- apiGroups: [core.convoy.kumodo.io]
  resources: [releases/status, releases/lifecycle, releases/mutations, releases/pin, releases/health, releases/history, clusters/status]
  verbs: [get]
- apiGroups: [source.convoy.kumodo.io]
  resources: [gitrepositories, helmregistries, ociregistries]
  verbs: [get, list, watch]
- apiGroups: [source.convoy.kumodo.io]
  resources: [gitrepositories/status, helmregistries/status, ociregistries/status]
  verbs: [get]
- apiGroups: [extensions.convoy.kumodo.io]
  resources: [healthrulesets, globalhealthrulesets]
  verbs: [get, list, watch]
{{- if (.Values.triggers).enabled }}
- apiGroups: [pullup.dev]
  resources: [triggers, resourcetemplates, httpwebhooks, githubwebhooks]
  verbs: [get, list, watch]
{{- end }}
{{- end -}}

{{ include "convoy.userRole" (list . "convoy-viewer" "view") }}
rules:
  {{- include "convoy.viewerRules" . | nindent 2 }}
---
{{ include "convoy.userRole" (list . "convoy-release-editor" "edit") }}
rules:
  {{- include "convoy.viewerRules" . | nindent 2 }}
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/sync]
    verbs: [create]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/mutations, releases/pin]
    verbs: [update, patch]
  # These mask Secrets, but show all else that is rendered.
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/preview, releases/diff]
    verbs: [get]
  - apiGroups: [source.convoy.kumodo.io]
    resources: [gitrepositories, helmregistries, ociregistries]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [extensions.convoy.kumodo.io]
    resources: [healthrulesets]
    verbs: [create, update, patch, delete, deletecollection]
---
# Admission also asks for the right to impersonate a Cluster's ServiceAccount, which edit has in its own namespace.
{{ include "convoy.userRole" (list . "convoy-cluster-editor" "edit") }}
rules:
  - apiGroups: [core.convoy.kumodo.io]
    resources: [clusters]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# Renders and hooks' logs are as private as Secrets, which edit reads and view does not.
{{ include "convoy.userRole" (list . "convoy-record-reader" "edit") }}
rules:
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releaserevisions, hookruns]
    verbs: [get, list, watch]
---
# This role and the next stay out of edit, so that a hook can hold back those who deploy.
{{ include "convoy.userRole" (list . "convoy-lifecycle-editor" "admin") }}
rules:
  {{- include "convoy.viewerRules" . | nindent 2 }}
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/lifecycle]
    verbs: [update, patch]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [hookruns]
    verbs: [get, list, watch]
---
{{ include "convoy.userRole" (list . "convoy-hook-operator" "admin") }}
rules:
  {{- include "convoy.viewerRules" . | nindent 2 }}
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/hookaction]
    verbs: [create]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [hookruns]
    verbs: [get, list, watch]
{{- if (.Values.triggers).enabled }}
---
# Admission also asks for the right to impersonate a Trigger's ServiceAccount, and to get a webhook's Secret.
{{ include "convoy.userRole" (list . "convoy-trigger-editor" "edit") }}
rules:
  - apiGroups: [pullup.dev]
    resources: [triggers, resourcetemplates, httpwebhooks, githubwebhooks]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
{{- end }}
