apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: convoy-leader-election
  namespace: {{ .Release.Namespace | quote }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames:
      {{- range $program := list "convoy-controller-manager" "convoy-hook-executor" }}
      - {{ $program }}
      {{- /* Every possible shard is listed, because the old replicas keep working while the number of shards is changed. */}}
      {{- range until 32 }}
      - {{ $program }}-shard-{{ . }}
      {{- end }}
      {{- end }}
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: convoy-leader-election
  namespace: {{ .Release.Namespace | quote }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: convoy-leader-election
{{ include "convoy.subjects" (list . "convoy-controller-manager" "convoy-hook-executor") }}
