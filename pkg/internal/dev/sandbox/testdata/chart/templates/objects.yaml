apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-worker
---
# An empty document.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reader
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: minor-{{ .Capabilities.KubeVersion.Minor }}
