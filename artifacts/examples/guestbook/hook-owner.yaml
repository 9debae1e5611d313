# This Role lets a user manage the hooks of the guestbook Release, but change nothing else in the Release.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hook-owner
rules:
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/lifecycle]
    resourceNames: [guestbook]
    verbs: [get, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hook-owner
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hook-owner}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: hook-owner}
