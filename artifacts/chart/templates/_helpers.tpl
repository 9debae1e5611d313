{{/* The subjects of a binding: a list of the root context and ServiceAccount names. */}}
{{- define "convoy.subjects" -}}
{{- $root := first . -}}
subjects:
{{- range rest . }}
  - kind: ServiceAccount
    name: {{ . }}
    namespace: {{ $root.Release.Namespace }}
{{- end }}
{{- end }}

{{/* A ServiceAccount, bound to a ClusterRole: a list of the root context and the two names. */}}
{{- define "convoy.identity" -}}
{{- $root := index . 0 -}}
{{- $name := index . 1 -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $root.Release.Namespace }}
{{- with index . 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ . }}
{{ include "convoy.subjects" (list $root $name) }}
{{- end }}
{{- end }}
