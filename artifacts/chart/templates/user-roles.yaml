{{/*
Renders a user-facing ClusterRole without its rules. The argument is a list: the root context, the name of the role, and the
built-in role into which it is aggregated.
*/}}
{{- define "convoy.userRole" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ index . 1 }}
  {{- if (first .).Values.roles.aggregate }}
  labels:
    rbac.authorization.k8s.io/aggregate-to-{{ index . 2 }}: "true"
  {{- end }}
{{- end }}

{{/* Resources are listed explicitly, so that users cannot read a new resource until it is deliberately added here. */}}
{{- define "convoy.viewerRules" -}}
- apiGroups: [core.convoy.kumodo.io]
  resources: [releases, clusters]
  verbs: [get, list, watch]
- apiGroups: [core.convoy.kumodo.io]
  resources: [releases/status, releases/lifecycle, releases/mutations, releases/pin, releases/health, releases/history, clusters/status]
  verbs: [get]
# A TreeRequest only reads. It is a POST because the controller manager has to answer it.
- apiGroups: [core.convoy.kumodo.io]
  resources: [releases/treerequest]
  verbs: [create]
- apiGroups: [core.convoy.kumodo.io]
  resources: [fleets, fleetrevisions]
  verbs: [get, list, watch]
- apiGroups: [core.convoy.kumodo.io]
  resources: [fleets/status, fleets/history]
  verbs: [get]
- apiGroups: [source.convoy.kumodo.io]
  resources: [gitrepositories, helmregistries, ociregistries]
  verbs: [get, list, watch]
- apiGroups: [source.convoy.kumodo.io]
  resources: [gitrepositories/status, helmregistries/status, ociregistries/status]
  verbs: [get]
- apiGroups: [extensions.convoy.kumodo.io]
  resources: [healthrulesets, globalhealthrulesets, releasepolicies, notifiers, globalnotifiers]
  verbs: [get, list, watch]
{{- if (.Values.triggers).enabled }}
- apiGroups: [pullup.dev]
  resources: [triggers, resourcetemplates, httpwebhooks, githubwebhooks]
  verbs: [get, list, watch]
{{- end }}
{{- end -}}

{{ include "convoy.userRole" (list . "convoy-viewer" "view") }}
rules:
  {{- include "convoy.viewerRules" . | nindent 2 }}
---
{{ include "convoy.userRole" (list . "convoy-release-editor" "edit") }}
rules:
  {{- include "convoy.viewerRules" . | nindent 2 }}
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/sync, releases/diffrequest]
    verbs: [create]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/mutations, releases/pin]
    verbs: [update, patch]
  # These subresources redact Secrets, but show all other rendered objects.
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/preview, releases/diff]
    verbs: [get]
  - apiGroups: [source.convoy.kumodo.io]
    resources: [gitrepositories, helmregistries, ociregistries]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [extensions.convoy.kumodo.io]
    resources: [healthrulesets]
    verbs: [create, update, patch, delete, deletecollection]
---
# Admission also requires permission to impersonate the ServiceAccount of a Cluster. The built-in edit role has that
# permission in the namespace where it is bound.
{{ include "convoy.userRole" (list . "convoy-cluster-editor" "edit") }}
rules:
  - apiGroups: [core.convoy.kumodo.io]
    resources: [clusters]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# Admission also requires permission to get the Secrets of a Notifier. No role can write GlobalNotifiers.
{{ include "convoy.userRole" (list . "convoy-notifier-editor" "edit") }}
rules:
  - apiGroups: [extensions.convoy.kumodo.io]
    resources: [notifiers]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# Renders and hook logs are as sensitive as Secrets. The built-in edit role can read Secrets, and the view role cannot.
{{ include "convoy.userRole" (list . "convoy-record-reader" "edit") }}
rules:
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releaserevisions, hookruns]
    verbs: [get, list, watch]
---
# This role and convoy-hook-operator are not aggregated into edit, so that users who can deploy cannot bypass a hook.
{{ include "convoy.userRole" (list . "convoy-lifecycle-editor" "admin") }}
rules:
  {{- include "convoy.viewerRules" . | nindent 2 }}
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/lifecycle]
    verbs: [update, patch]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [hookruns]
    verbs: [get, list, watch]
---
{{ include "convoy.userRole" (list . "convoy-hook-operator" "admin") }}
rules:
  {{- include "convoy.viewerRules" . | nindent 2 }}
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/hookaction]
    verbs: [create]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [hookruns]
    verbs: [get, list, watch]
---
# Admission requires of a Fleet's author the permissions that writing its Releases would take.
{{ include "convoy.userRole" (list . "convoy-fleet-editor" "edit") }}
rules:
  {{- include "convoy.viewerRules" . | nindent 2 }}
  - apiGroups: [core.convoy.kumodo.io]
    resources: [fleets, releases]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [fleets/rollback, fleets/diff]
    verbs: [create]
---
# A promotion skips a soak or a failure, so like convoy-hook-operator, this role is not aggregated into edit.
{{ include "convoy.userRole" (list . "convoy-fleet-operator" "admin") }}
rules:
  {{- include "convoy.viewerRules" . | nindent 2 }}
  - apiGroups: [core.convoy.kumodo.io]
    resources: [fleets/promotion, fleets/rollback, fleets/diff]
    verbs: [create]
---
# For CI jobs that show what a pull request would change. The render of such a user reads no Secret and cannot use lookup.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convoy-diff-requester
rules:
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/diffrequest]
    verbs: [create]
---
# The next three roles are not aggregated, so that the administrator of a namespace cannot get past a gate.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convoy-approver
rules:
  {{- include "convoy.viewerRules" . | nindent 2 }}
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/approval, fleets/approval, fleets/diff]
    verbs: [create]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/diff]
    verbs: [get]
---
# Bind this role with a ClusterRoleBinding. Admission also requires permission to impersonate the account in runAs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convoy-policy-editor
rules:
  - apiGroups: [extensions.convoy.kumodo.io]
    resources: [releasepolicies]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection, override]
---
# What the account in the runAs of a ReleasePolicy needs in its own namespace, so that convoy can run hooks as that account.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convoy-hook-runner
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
{{- if (.Values.triggers).enabled }}
---
# Admission also requires permission to impersonate the ServiceAccount of a Trigger, and to get the Secret of a webhook.
{{ include "convoy.userRole" (list . "convoy-trigger-editor" "edit") }}
rules:
  - apiGroups: [pullup.dev]
    resources: [triggers, resourcetemplates, httpwebhooks, githubwebhooks]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # With the admission plugin OwnerReferencesPermissionEnforcement, as on OpenShift, the ServiceAccount of a Trigger needs this
  # permission to make a ResourceTemplate the owner of an object. A user can grant only a permission that the user has.
  - apiGroups: [pullup.dev]
    resources: [resourcetemplates/finalizers]
    verbs: [update]
{{- end }}
