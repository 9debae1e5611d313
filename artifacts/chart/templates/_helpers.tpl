{{/* The subjects of a binding: a list of the root context and ServiceAccount names. */}}
{{- define "convoy.subjects" -}}
{{- $root := first . -}}
subjects:
{{- range rest . }}
  - kind: ServiceAccount
    name: {{ . }}
    namespace: {{ $root.Release.Namespace | quote }}
{{- end }}
{{- end }}

{{/*
A ServiceAccount, bound to a ClusterRole: a list of the root context and the two names. A binding's role cannot be
changed, so it is part of the binding's name.
*/}}
{{- define "convoy.identity" -}}
{{- $root := index . 0 -}}
{{- $name := index . 1 -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $root.Release.Namespace | quote }}
{{- with index . 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ list $name . | uniq | join ":" | quote }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ quote . }}
{{ include "convoy.subjects" (list $root $name) }}
{{- end }}
{{- end }}

{{/* The labels that pick one program's Pods, given its component. */}}
{{- define "convoy.selector" -}}
app.kubernetes.io/name: convoy
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* The metadata of an object that is named after its program: a list of the root context and the component. */}}
{{- define "convoy.metadata" -}}
metadata:
  name: convoy-{{ last . }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels:
    {{- include "convoy.selector" (last .) | nindent 4 }}
{{- end }}

{{/* The name of the Secret that holds the API server's certificate. */}}
{{- define "convoy.certificateSecret" -}}
{{- with .Values.certificate -}}
{{- .existingSecret | default (ternary "convoy-apiserver-issued" "convoy-apiserver-tls" .certManager.enabled) -}}
{{- end -}}
{{- end }}

{{/* The flag by which the API server refuses a source's host, and the controller manager keeps away from it. */}}
{{- define "convoy.sourceHostsFlag" -}}
{{- printf "--allowed-source-hosts=%s" (join "," .Values.allowedSourceHosts) -}}
{{- end }}

{{/* The namespace of the store's record. An upgrade with --reuse-values may lack the value. */}}
{{- define "convoy.recordNamespace" -}}
{{- .Values.storage.recordNamespace | default "kube-system" -}}
{{- end }}
