{{- $volume := .Values.storage.volume }}
{{- if not (or .Values.storage.etcd.endpoints $volume.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: convoy-apiserver-data
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    # It holds the only record of which hooks have run.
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
