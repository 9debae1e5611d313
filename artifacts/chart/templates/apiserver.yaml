{{- define "convoy.apiserver" -}}
{{- $storage := .Values.storage -}}
{{- $values := .Values.apiserver -}}
{{- /* The port may be missing after an upgrade with --reuse-values. */ -}}
{{- $port := $values.port | default 8443 | int -}}
{{- if and $values.hostNetwork (has $port (list 10248 10249 10250 10255 10256)) }}
{{- fail (printf "apiserver.port cannot be %d with apiserver.hostNetwork, because the kubelet or kube-proxy listens on that port of each node; choose a free port, such as 9443" $port) }}
{{- end }}
{{- if not $storage.etcd.endpoints }}
# Two servers cannot share the embedded etcd's volume.
strategy: {type: Recreate}
{{- else if $values.hostNetwork }}
# Two servers cannot share a node's port, and there may be no spare node for an additional Pod.
strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
{{- end }}
pod:
  {{- if $values.hostNetwork }}
  hostNetwork: true
  {{- end }}
  {{- if or $values.dnsPolicy $values.hostNetwork }}
  dnsPolicy: {{ $values.dnsPolicy | default "ClusterFirstWithHostNet" }}
  {{- end }}
annotations:
  checksum/files: {{ print (include "convoy.caBundle" .) (.Files.Get "files/health-rules.yaml") | sha256sum | quote }}
args:
  - --secure-port={{ $port }}
  - --tls-cert-file=/etc/convoy/tls/tls.crt
  - --tls-private-key-file=/etc/convoy/tls/tls.key
  - --store-record={{ include "convoy.recordNamespace" . }}/convoy-store
  {{- if $storage.etcd.endpoints }}
  - {{ printf "--etcd-servers=%s" (join "," $storage.etcd.endpoints) | quote }}
  - --etcd-cafile=/etc/convoy/etcd/ca.crt
  - --etcd-certfile=/etc/convoy/etcd/tls.crt
  - --etcd-keyfile=/etc/convoy/etcd/tls.key
  # Keep serving until this replica has been removed from the endpoints of the Service.
  - --shutdown-delay-duration=5s
  {{- else }}
  - --data-dir=/var/lib/convoy
  {{- end }}
  {{- if $storage.encryptionSecret }}
  - --encryption-provider-config=/etc/convoy/encryption/config.yaml
  {{- end }}
  {{- if .Values.allowedSourceHosts }}
  - {{ include "convoy.sourceHostsFlag" . | quote }}
  {{- end }}
  {{- if .Values.allowedNotifierHosts }}
  - {{ include "convoy.notifierHostsFlag" . | quote }}
  {{- end }}
  {{- if .Values.defaultHealthRules }}
  - --default-health-rules=/etc/convoy/health/rules.yaml
  {{- end }}
volumeMounts:
  - {name: tls, mountPath: /etc/convoy/tls, readOnly: true}
  {{- if $storage.etcd.endpoints }}
  - {name: etcd, mountPath: /etc/convoy/etcd, readOnly: true}
  {{- else }}
  - {name: data, mountPath: /var/lib/convoy}
  {{- end }}
  {{- if $storage.encryptionSecret }}
  - {name: encryption, mountPath: /etc/convoy/encryption, readOnly: true}
  {{- end }}
  {{- if .Values.defaultHealthRules }}
  - {name: health, mountPath: /etc/convoy/health, readOnly: true}
  {{- end }}
volumes:
  - {name: tls, secret: {secretName: {{ include "convoy.certificateSecret" . | quote }}}}
  {{- if $storage.etcd.endpoints }}
  - {name: etcd, secret: {secretName: {{ required "storage.etcd.endpoints needs storage.etcd.tlsSecret: set it to the name of a Secret with ca.crt, tls.crt and tls.key" $storage.etcd.tlsSecret | quote }}}}
  {{- else }}
  - {name: data, persistentVolumeClaim: {claimName: {{ $storage.volume.existingClaim | default "convoy-apiserver-data" | quote }}}}
  {{- end }}
  {{- with $storage.encryptionSecret }}
  - {name: encryption, secret: {secretName: {{ quote . }}}}
  {{- end }}
  {{- if .Values.defaultHealthRules }}
  - {name: health, configMap: {name: convoy-health-rules}}
  {{- end }}
container:
  ports:
    - {name: https, containerPort: {{ $port }}}
  # The probes exclude etcd, because restarting the server does not fix an external etcd. If the embedded etcd fails,
  # the server exits by itself.
  startupProbe:
    httpGet: {path: "/livez?exclude=etcd", port: https, scheme: HTTPS}
    periodSeconds: 1
    timeoutSeconds: 5
    failureThreshold: 300
  livenessProbe:
    httpGet: {path: "/livez?exclude=etcd", port: https, scheme: HTTPS}
    timeoutSeconds: 10
    failureThreshold: 6
  readinessProbe:
    httpGet: {path: /readyz, port: https, scheme: HTTPS}
    periodSeconds: 2
    timeoutSeconds: 10
{{- end }}

{{- if and (gt (int .Values.apiserver.replicas) 1) (not .Values.storage.etcd.endpoints) }}
{{- fail "apiserver.replicas above 1 needs storage.etcd.endpoints, because the embedded etcd supports only one replica; configure an external etcd, or set apiserver.replicas to 1" }}
{{- end }}
{{- include "convoy.checkCluster" . }}
{{- $settings := include "convoy.apiserver" . | fromYaml }}
{{- include "convoy.addCredentialPlugins" (list . $settings) }}
{{ include "convoy.deployment" (dict "root" . "component" "apiserver" "values" .Values.apiserver "settings" $settings) }}
---
apiVersion: v1
kind: Service
{{ include "convoy.metadata" (list . "apiserver") }}
spec:
  selector:
    {{- include "convoy.selector" "apiserver" | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
{{- if .Values.defaultHealthRules }}
---
# The API server creates the GlobalHealthRuleSet from this ConfigMap. Helm cannot create it, because its kind is not
# served until the API server is running.
apiVersion: v1
kind: ConfigMap
metadata:
  name: convoy-health-rules
  namespace: {{ .Release.Namespace | quote }}
data:
  rules.yaml: |
    {{- .Files.Get "files/health-rules.yaml" | nindent 4 }}
{{- end }}
