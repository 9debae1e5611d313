{{- if (.Values.triggers).enabled }}
{{ include "convoy.identity" (list . "convoy-webhook" "convoy-webhook") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convoy-webhook
rules:
  # The API server holds each of these writes to its Trigger's schema, name and count.
  - apiGroups: [pullup.dev]
    resources: [resourcetemplates]
    verbs: [get, create, update, delete]
  - apiGroups: [pullup.dev]
    resources: [triggers, httpwebhooks]
    verbs: [get]
  - apiGroups: [pullup.dev]
    resources: [githubwebhooks]
    verbs: [get, list]
  # From what is noted here, the controller manager makes Events and polls repositories.
  - apiGroups: [pullup.dev]
    resources: [httpwebhooks/status, githubwebhooks/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
    {{- with .Values.triggers.secretNames }}
    resourceNames: {{ toJson . }}
    {{- end }}
{{- end }}
