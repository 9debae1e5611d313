{{/*
Adds the credential plugins to the settings of a program, and renders nothing. The argument is a list: the root context and
the settings. The values may be missing after an upgrade with --reuse-values.
*/}}
{{- define "convoy.addCredentialPlugins" -}}
{{- $settings := last . -}}
{{- with ((first .).Values.credentials).plugins -}}
{{- $_ := set $settings "args" (append $settings.args "--credential-plugins=/etc/convoy/credential-plugins/plugins.yaml") -}}
{{- $mount := dict "name" "credential-plugins" "mountPath" "/etc/convoy/credential-plugins" "readOnly" true -}}
{{- $_ = set $settings "volumeMounts" (append ($settings.volumeMounts | default list) $mount) -}}
{{- $volume := dict "name" "credential-plugins" "configMap" (dict "name" "convoy-credential-plugins") -}}
{{- $_ = set $settings "volumes" (append ($settings.volumes | default list) $volume) -}}
{{- /* The programs read the file only when they start. */ -}}
{{- $_ = set $settings "annotations" (set ($settings.annotations | default dict) "checksum/credential-plugins" (toJson . | sha256sum)) -}}
{{- end -}}
{{- end }}

{{/* Renders the RBAC rule that the auth type serviceAccountToken needs, unless it is turned off. */}}
{{- define "convoy.tokenRule" -}}
{{- if (.Values.credentials).serviceAccountTokens -}}
# For the Clusters with the auth type serviceAccountToken.
- apiGroups: [""]
  resources: [serviceaccounts/token]
  verbs: [create]
{{- end -}}
{{- end }}
