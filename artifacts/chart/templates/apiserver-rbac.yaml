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
  # For the admission plugins. If an admission policy has parameters, their kind must be added here too.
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
# The API server uses the Lease convoy-store to detect that its etcd data was lost or rolled back. Helm does not manage
# the Lease, so that an uninstall does not delete it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: convoy-store-record
  namespace: {{ include "convoy.recordNamespace" . | quote }}
rules:
  # The API server creates the Lease with a PUT request, so resourceNames also restricts the create verb.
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
