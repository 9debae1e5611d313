{{/*
The data of the Secret that Helm keeps the API server's certificate in: what the cluster has, or else a new one.
The CA's key is thrown away, so nothing else can ever be signed by it. The result is remembered in the values, as the
Secret, the APIServices and the Pods must agree on it.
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

{{/* In base64, the CA that kube-apiserver is to trust. It is empty if cert-manager injects it. */}}
{{- define "convoy.caBundle" -}}
{{- if .Values.certificate.existingSecret -}}
  {{- required "certificate.existingSecret needs certificate.caBundle" .Values.certificate.caBundle | b64enc -}}
{{- else if not .Values.certificate.certManager.enabled -}}
  {{- index (include "convoy.certificate" . | fromYaml) "ca.crt" -}}
{{- end -}}
{{- end }}
