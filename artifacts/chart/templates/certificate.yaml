{{- $certManager := .Values.certificate.certManager }}
{{- if and $certManager.enabled .Values.certificate.existingSecret }}
{{- fail "set only one of certificate.certManager.enabled and certificate.existingSecret" }}
{{- end }}

{{- if $certManager.enabled }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "convoy.metadata" (list . "apiserver") }}
spec:
  secretName: {{ include "convoy.certificateSecret" . }}
  dnsNames: [convoy-apiserver.{{ .Release.Namespace }}.svc]
  issuerRef: {{ $certManager.issuerRef | default (dict "name" "convoy-ca") | toJson }}
{{- if not $certManager.issuerRef }}
---
# The CA is valid for longer than the serving certificate, so renewing that certificate does not change the APIServices.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: convoy-ca, namespace: {{ .Release.Namespace | quote }}}
spec:
  ca: {secretName: convoy-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: convoy-ca, namespace: {{ .Release.Namespace | quote }}}
spec:
  isCA: true
  commonName: convoy-ca
  duration: 87600h
  secretName: convoy-ca
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: convoy-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: convoy-self-signed, namespace: {{ .Release.Namespace | quote }}}
spec:
  selfSigned: {}
{{- end }}
{{- else if not .Values.certificate.existingSecret }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "convoy.certificateSecret" . }}
  namespace: {{ .Release.Namespace | quote }}
type: kubernetes.io/tls
data:
  {{- include "convoy.certificate" . | nindent 2 }}
{{- end }}
