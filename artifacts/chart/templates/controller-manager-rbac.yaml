{{ include "convoy.identity" (list . "convoy-controller-manager" "convoy-controller-manager") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convoy-controller-manager
rules:
  # patch is needed to remove finalizers. delete is needed for the pruneReleases setting of a Cluster.
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases]
    verbs: [get, list, watch, patch, delete]
  # Admission requires this permission to remove the finalizer from a Release that has delete hooks.
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/hookaction]
    verbs: [create]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [clusters]
    verbs: [get, list, watch, patch]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/status, clusters/status]
    verbs: [update]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releaserevisions]
    verbs: [get, create, patch, delete]
  # For the members of Fleets. Admission requires releases/lifecycle to write their hooks.
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases]
    verbs: [create, update]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/lifecycle, fleets/status]
    verbs: [update]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [fleets]
    verbs: [get, list, watch, patch]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [fleetrevisions]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [core.convoy.kumodo.io]
    resources: [difftasks, treetasks]
    verbs: [get, list, watch, update, delete]
  - apiGroups: [source.convoy.kumodo.io]
    resources: [gitrepositories, helmregistries, ociregistries]
    verbs: [get, list, watch]
  - apiGroups: [source.convoy.kumodo.io]
    resources: [gitrepositories/status, helmregistries/status, ociregistries/status]
    verbs: [update]
  - apiGroups: [extensions.convoy.kumodo.io]
    resources: [healthrulesets, globalhealthrulesets]
    verbs: [get, list, watch]
  # Admission requires override to remove the finalizer from a Release for which a policy has delete hooks.
  - apiGroups: [extensions.convoy.kumodo.io]
    resources: [releasepolicies]
    verbs: [get, list, watch, override]
  - apiGroups: [extensions.convoy.kumodo.io]
    resources: [releasepolicies/status]
    verbs: [update]
  - apiGroups: [extensions.convoy.kumodo.io]
    resources: [notifiers, globalnotifiers]
    verbs: [get, list, watch]
  - apiGroups: [extensions.convoy.kumodo.io]
    resources: [notifiers/status, globalnotifiers/status]
    verbs: [update]
  - apiGroups: [extensions.convoy.kumodo.io]
    resources: [notificationqueues]
    verbs: [get, list, watch, create, update, delete]
  # For a Notifier with includeLogs: to read the logs of a failed hook, and to check that the Notifier's author may read them.
  - apiGroups: [core.convoy.kumodo.io]
    resources: [hookruns]
    verbs: [list]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # For credentials, CAs, Helm values and mutations. The controller manager lists and watches only their metadata, but
  # RBAC cannot express that.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get, list, watch]
  # To check whether the namespace of a Release is being deleted, and which policies select it.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # convoy impersonates the ServiceAccount of a Cluster for its work on the target cluster. get is needed because a
  # Cluster is Ready only if its ServiceAccount exists.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, impersonate]
  {{- include "convoy.tokenRule" . | nindent 2 }}
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  {{- if (.Values.triggers).enabled }}
  - apiGroups: [pullup.dev]
    resources: [triggers, httpwebhooks, githubwebhooks]
    verbs: [get, list, watch]
  # update is needed to copy the patches of a Trigger. delete is needed for the ttl of a Trigger.
  - apiGroups: [pullup.dev]
    resources: [resourcetemplates]
    verbs: [get, list, watch, update, delete]
  - apiGroups: [pullup.dev]
    resources: [resourcetemplates/status, httpwebhooks/status, githubwebhooks/status]
    verbs: [update]
  # After a push event, the controller manager requests a poll by setting an annotation on the GitRepository.
  - apiGroups: [source.convoy.kumodo.io]
    resources: [gitrepositories]
    verbs: [patch]
  {{- end }}
