{{- $volume := .Values.storage.volume }}
{{- if not (or .Values.storage.etcd.endpoints $volume.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: convoy-apiserver-data
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    # The volume contains the only record of which hooks have run, so Helm must not delete it.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- if kindIs "string" $volume.storageClassName }}
  storageClassName: {{ quote $volume.storageClassName }}
  {{- end }}
  resources:
    requests:
      storage: {{ $volume.size }}
{{- end }}
