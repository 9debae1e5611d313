{{- range list "core" "source" "extensions" }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.{{ . }}.convoy.kumodo.io
  labels:
    {{- include "convoy.selector" "apiserver" | nindent 4 }}
  {{- if $.Values.certificate.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/convoy-apiserver
  {{- end }}
spec:
  group: {{ . }}.convoy.kumodo.io
  version: v1alpha1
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
