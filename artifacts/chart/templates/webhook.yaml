{{- if (.Values.triggers).enabled }}
{{- /* It has a controller's probes, and one port more. */}}
{{- $own := include "convoy.controller" . | fromYaml }}
{{- $_ := set $own.container "ports" (append $own.container.ports (dict "name" "http" "containerPort" 8000)) }}
{{- /* It keeps serving until the Service has dropped it. */}}
{{- $_ := set $own "args" (list "--shutdown-delay-duration=5s") }}
{{- if .Values.triggers.allowUnauthenticated }}
{{- $_ := set $own "args" (append $own.args "--allow-unauthenticated") }}
{{- end }}
{{- $values := deepCopy .Values.webhook }}
{{- with .Values.triggers.githubSecret }}
{{- $secret := dict "name" "GITHUB_SECRET" "valueFrom" (dict "secretKeyRef" (dict "name" . "key" "secret")) }}
{{- $_ := set $values "env" (append ($values.env | default list) $secret) }}
{{- end }}
{{ include "convoy.deployment" (dict "root" . "component" "webhook" "values" $values "own" $own) }}
---
apiVersion: v1
kind: Service
{{ include "convoy.metadata" (list . "webhook") }}
spec:
  selector:
    {{- include "convoy.selector" "webhook" | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
    - {name: metrics, port: 8080, targetPort: metrics}
{{- end }}
