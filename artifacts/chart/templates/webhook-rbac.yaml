{{- if or (.Values.triggers).enabled (include "convoy.sourceWebhooks" .) }}
{{ include "convoy.identity" (list . "convoy-webhook" "convoy-webhook") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convoy-webhook
rules:
  {{- if (.Values.triggers).enabled }}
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
  {{- end }}
  {{- if include "convoy.sourceWebhooks" . }}
  # With a watch, a call for a source that does not exist causes no request to the API server.
  - apiGroups: [source.convoy.kumodo.io]
    resources: [gitrepositories, helmregistries, ociregistries]
    verbs: [list, watch]
  # These subresources change only status.webhook.lastCallAt.
  - apiGroups: [source.convoy.kumodo.io]
    resources: [gitrepositories/webhook, helmregistries/webhook, ociregistries/webhook]
    verbs: [patch]
  {{- end }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
    {{- with (.Values.triggers).secretNames }}
    resourceNames: {{ toJson . }}
    {{- end }}
{{- end }}
