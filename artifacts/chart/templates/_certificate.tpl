{{/*
Returns the data of the Secret with the API server's certificate. If the Secret exists in the cluster, its data is reused.
Otherwise a new CA and certificate are generated. The CA's private key is discarded, so the CA can never sign anything else.
The result is cached in .Values, because the Secret, the APIServices and the Pods must all use the same certificate.
*/}}
{{- define "convoy.certificate" -}}
{{- if not .Values.certificate.data -}}
  {{- $data := (lookup "v1" "Secret" .Release.Namespace "convoy-apiserver-tls").data -}}
  {{- if not $data -}}
    {{- $host := printf "convoy-apiserver.%s.svc" .Release.Namespace -}}
    {{- $ca := genCA "convoy-ca" 3650 -}}
    {{- $serving := genSignedCert "convoy-apiserver" nil (list $host) 3650 $ca -}}
    {{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $serving.Cert) "tls.key" (b64enc $serving.Key) -}}
  {{- end -}}
  {{- $_ := set .Values.certificate "data" $data -}}
{{- end -}}
{{- toYaml .Values.certificate.data -}}
{{- end }}

{{/* Returns the base64-encoded CA that kube-apiserver must trust, or nothing if cert-manager injects the CA. */}}
{{- define "convoy.caBundle" -}}
{{- if .Values.certificate.existingSecret -}}
  {{- required "certificate.existingSecret needs certificate.caBundle: set it to the PEM certificate of the CA that signed the certificate" .Values.certificate.caBundle | b64enc -}}
{{- else if not .Values.certificate.certManager.enabled -}}
  {{- index (include "convoy.certificate" . | fromYaml) "ca.crt" -}}
{{- end -}}
{{- end }}
