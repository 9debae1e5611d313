{{- $versions := dict "core.convoy.kumodo.io" "v1alpha1" "source.convoy.kumodo.io" "v1alpha1" "extensions.convoy.kumodo.io" "v1alpha1" }}
{{- if (.Values.triggers).enabled }}
{{- $_ := set $versions "pullup.dev" "v1beta1" }}
{{- end }}
{{- range $group, $version := $versions }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ $version }}.{{ $group }}
  labels:
    {{- include "convoy.selector" "apiserver" | nindent 4 }}
  {{- if $.Values.certificate.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/convoy-apiserver
  {{- end }}
spec:
  group: {{ $group }}
  version: {{ $version }}
  groupPriorityMinimum: 1000
  versionPriority: 10
  service:
    name: convoy-apiserver
    namespace: {{ $.Release.Namespace | quote }}
    port: 443
  {{- with include "convoy.caBundle" $ }}
  caBundle: {{ . }}
  {{- end }}
{{- end }}
