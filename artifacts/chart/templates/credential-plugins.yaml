{{- with (.Values.credentials).plugins }}
{{- $names := list }}
{{- range . }}
{{- if has .name $names }}
{{- fail (printf "two entries of credentials.plugins are named %q; give each plugin its own name" .name) }}
{{- end }}
{{- $names = append $names .name }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: convoy-credential-plugins
  namespace: {{ $.Release.Namespace | quote }}
data:
  plugins.yaml: |
    {{- toYaml . | nindent 4 }}
{{- end }}
