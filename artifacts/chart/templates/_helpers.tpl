{{/* Renders the subjects of a role binding. The argument is a list: the root context, then the ServiceAccount names. */}}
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
Renders a ServiceAccount and its ClusterRoleBinding. The argument is a list: the root context, the name of the ServiceAccount,
and the name of the ClusterRole. If the name of the ClusterRole is empty, no binding is rendered. The roleRef of a binding is
immutable, so the name of the binding includes the name of the role.
*/}}
{{- define "convoy.identity" -}}
{{- $root := index . 0 -}}
{{- $name := index . 1 -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $root.Release.Namespace | quote }}
  {{- with and (has $name (list "convoy-controller-manager" "convoy-hook-executor")) ($root.Values.credentials).serviceAccountAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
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

{{/* Returns a string that is not empty if convoy-webhook receives calls for sources. The argument is the root context. */}}
{{- define "convoy.sourceWebhooks" -}}
{{- $enabled := (.Values.sourceWebhooks).enabled -}}
{{- if kindIs "bool" $enabled | ternary $enabled (.Values.triggers).enabled }}true{{ end -}}
{{- end }}

{{/* Renders the labels that select the Pods of one program. The argument is the name of the component. */}}
{{- define "convoy.selector" -}}
app.kubernetes.io/name: convoy
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* Renders the metadata of an object that is named after its program. The argument is a list: the root context and the component. */}}
{{- define "convoy.metadata" -}}
metadata:
  name: convoy-{{ last . }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels:
    {{- include "convoy.selector" (last .) | nindent 4 }}
{{- end }}

{{/* Returns the name of the Secret that contains the API server's certificate. */}}
{{- define "convoy.certificateSecret" -}}
{{- with .Values.certificate -}}
{{- .existingSecret | default (ternary "convoy-apiserver-issued" "convoy-apiserver-tls" .certManager.enabled) -}}
{{- end -}}
{{- end }}

{{/*
Returns the flag that lists the allowed hosts. The API server rejects sources on other hosts, and the controller manager
does not connect to other hosts.
*/}}
{{- define "convoy.sourceHostsFlag" -}}
{{- printf "--allowed-source-hosts=%s" (join "," .Values.allowedSourceHosts) -}}
{{- end }}

{{/* Returns the flag that lists the hosts that Notifiers may send to. */}}
{{- define "convoy.notifierHostsFlag" -}}
{{- printf "--allowed-notifier-hosts=%s" (join "," .Values.allowedNotifierHosts) -}}
{{- end }}

{{/* Returns the namespace of the Lease convoy-store. The value may be missing after an upgrade with --reuse-values. */}}
{{- define "convoy.recordNamespace" -}}
{{- .Values.storage.recordNamespace | default "kube-system" -}}
{{- end }}
