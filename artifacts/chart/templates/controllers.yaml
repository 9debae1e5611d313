{{- define "convoy.controller" -}}
args:
  - --leader-elect-resource-namespace={{ .Release.Namespace }}
  {{- if gt (int .Values.shards) 1 }}
  - --shards={{ int .Values.shards }}
  {{- end }}
container:
  ports:
    - {name: metrics, containerPort: 8080}
    - {name: probes, containerPort: 8081}
  startupProbe:
    httpGet: {path: /healthz, port: probes}
    periodSeconds: 1
    timeoutSeconds: 5
    failureThreshold: 120
  livenessProbe:
    httpGet: {path: /healthz, port: probes}
    timeoutSeconds: 5
  readinessProbe:
    httpGet: {path: /readyz, port: probes}
    periodSeconds: 5
    timeoutSeconds: 5
{{- end }}

{{- range $component, $values := dict "controller-manager" .Values.controllerManager "hook-executor" .Values.hookExecutor }}
{{- $settings := include "convoy.controller" $ | fromYaml }}
{{- if and (eq $component "controller-manager") $.Values.allowedSourceHosts }}
{{- $_ := set $settings "args" (append $settings.args (include "convoy.sourceHostsFlag" $)) }}
{{- end }}
{{- if and (eq $component "controller-manager") $.Values.allowedNotifierHosts }}
{{- $_ := set $settings "args" (append $settings.args (include "convoy.notifierHostsFlag" $)) }}
{{- end }}
{{- if and (eq $component "controller-manager") ($.Values.triggers).enabled }}
{{- $_ := set $settings "args" (append $settings.args "--triggers") }}
{{- end }}
{{- include "convoy.addCredentialPlugins" (list $ $settings) }}
{{- with ($.Values.credentials).serviceAccountAnnotations }}
{{- /* A cloud provider reads these annotations only when a Pod is created. */}}
{{- $_ := set $settings "annotations" (set ($settings.annotations | default dict) "checksum/service-account" (toJson . | sha256sum)) }}
{{- end }}
---
{{ include "convoy.deployment" (dict "root" $ "component" $component "values" $values "settings" $settings) }}
---
apiVersion: v1
kind: Service
{{ include "convoy.metadata" (list $ $component) }}
spec:
  clusterIP: None
  selector:
    {{- include "convoy.selector" $component | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- end }}
