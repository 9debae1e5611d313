{{ include "convoy.identity" (list . "convoy-apiserver" "convoy-apiserver") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convoy-apiserver
rules:
  # Delegated authentication and authorization.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # The admission chain. A policy that takes parameters also needs their kind here.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - mutatingwebhookconfigurations
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
      - validatingwebhookconfigurations
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: convoy-apiserver
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
{{ include "convoy.subjects" (list . "convoy-apiserver") }}
---
# The record by which the API server notices a lost or rolled-back store. Helm does not own the Lease, so that it outlives an uninstall.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: convoy-store-record
  namespace: {{ include "convoy.recordNamespace" . | quote }}
rules:
  # The Lease is created by a PUT, so the name limits create too.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [convoy-store]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: convoy-store-record
  namespace: {{ include "convoy.recordNamespace" . | quote }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: convoy-store-record
{{ include "convoy.subjects" (list . "convoy-apiserver") }}
