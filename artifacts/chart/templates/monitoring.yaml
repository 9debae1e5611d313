{{- define "convoy.monitoringMetadata" -}}
metadata:
  name: convoy
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson .Values.metrics.labels }}
{{- end }}

{{- if .Values.metrics.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "convoy.monitoringMetadata" . }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: convoy
  endpoints:
    # A metric's namespace is that of its Release, not of the Pod that reports it.
    - port: metrics
      honorLabels: true
    - port: https
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        serverName: convoy-apiserver.{{ .Release.Namespace }}.svc
        ca:
          secret: {name: {{ include "convoy.certificateSecret" . | quote }}, key: ca.crt}
{{- end }}
