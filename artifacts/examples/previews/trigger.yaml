apiVersion: v1
kind: ServiceAccount
metadata:
  name: previews
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: previews
rules:
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases]
    verbs: [get, list, watch, create, patch, delete]
  # The Releases that the Trigger creates have hooks, and setting hooks requires this permission.
  - apiGroups: [core.convoy.kumodo.io]
    resources: [releases/lifecycle]
    verbs: [patch]
  # On OpenShift, a Trigger needs this permission to create any object that is not one of convoy's own kinds.
  - apiGroups: [pullup.dev]
    resources: [resourcetemplates/finalizers]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: previews
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: previews}
subjects: [{kind: ServiceAccount, name: previews}]
---
apiVersion: pullup.dev/v1beta1
kind: Trigger
metadata:
  name: shop
spec:
  serviceAccountName: previews
  resourceName: shop-pr-{{ .event.number }}
  ttl: 168h
  maxCount: 20
  patches:
    - apiVersion: core.convoy.kumodo.io/v1alpha1
      kind: Release
      sourceName: shop-template
      merge:
        spec:
          suspend: false
          source:
            gitRepository:
              ref: {commit: "{{ .event.commit }}"}
          content:
            helm:
              # The chart names its objects after the Helm release.
              releaseName: "{{ .resource.metadata.name }}"
              values:
                - type: inline
                  inline: {title: "{{ .event.title }}"}
---
# Create the webhook's Secret first:
# kubectl create secret generic shop-webhook --from-literal=secret=...
apiVersion: pullup.dev/v1beta1
kind: GitHubWebhook
metadata:
  name: shop
spec:
  secretToken:
    secretKeyRef: {name: shop-webhook, key: secret}
  repositories:
    - name: example/shop
      pullRequest: {}
  triggers:
    - name: shop
      # GitHub's payload is large, so only these fields are stored.
      transform:
        number: "{{ .event.number | toJson }}"
        commit: "{{ .event.pull_request.head.sha }}"
        title: "{{ .event.pull_request.title }}"
