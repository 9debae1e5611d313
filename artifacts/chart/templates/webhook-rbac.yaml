{{- if (.Values.triggers).enabled }}
{{ include "convoy.identity" (list . "convoy-webhook" "convoy-webhook") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convoy-webhook
rules:
  # The API server validates each of these writes against the schema, resourceName and maxCount of the Trigger.
  - apiGroups: [pullup.dev]
    resources: [resourcetemplates]
    verbs: [get, create, update, delete]
  - apiGroups: [pullup.dev]
    resources: [triggers, httpwebhooks]
    verbs: [get]
  - apiGroups: [pullup.dev]
    resources: [githubwebhooks]
    verbs: [get, list]
  # The controller manager reads these statuses to record Events and to poll repositories.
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
