{{- define "convoy.monitoringMetadata" -}}
metadata:
  name: convoy
  namespace: {{ .Release.Namespace | quote }}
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
    - port: metrics
    - port: https
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        serverName: convoy-apiserver.{{ .Release.Namespace }}.svc
        ca:
          secret: {name: {{ include "convoy.certificateSecret" . | quote }}, key: ca.crt}
{{- end }}

{{- if .Values.metrics.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "convoy.monitoringMetadata" . }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
