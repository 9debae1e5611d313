{{- if or (.Values.triggers).enabled (include "convoy.sourceWebhooks" .) }}
{{- /* convoy-webhook has the same probes and ports as the controllers, plus an HTTP port. */}}
{{- $settings := include "convoy.controller" . | fromYaml }}
{{- $_ := set $settings.container "ports" (append $settings.container.ports (dict "name" "http" "containerPort" 8000)) }}
{{- /* Keep serving until this replica has been removed from the endpoints of the Service. */}}
{{- $_ := set $settings "args" (list "--shutdown-delay-duration=5s") }}
{{- if not (.Values.triggers).enabled }}
{{- $_ := set $settings "args" (append $settings.args "--triggers=false") }}
{{- end }}
{{- if not (include "convoy.sourceWebhooks" .) }}
{{- $_ := set $settings "args" (append $settings.args "--source-webhooks=false") }}
{{- end }}
{{- if (.Values.triggers).allowUnauthenticated }}
{{- $_ := set $settings "args" (append $settings.args "--allow-unauthenticated") }}
{{- end }}
{{- $values := deepCopy .Values.webhook }}
{{- with (.Values.triggers).githubSecret }}
{{- $secret := dict "name" "GITHUB_SECRET" "valueFrom" (dict "secretKeyRef" (dict "name" . "key" "secret")) }}
{{- $_ := set $values "env" (append ($values.env | default list) $secret) }}
{{- end }}
{{ include "convoy.deployment" (dict "root" . "component" "webhook" "values" $values "settings" $settings) }}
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
