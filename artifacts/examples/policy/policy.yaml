apiVersion: extensions.convoy.kumodo.io/v1alpha1
kind: ReleasePolicy
metadata:
  name: production
spec:
  namespaceSelector: {matchLabels: {stage: production}}
  runAs: {namespace: platform, serviceAccountName: gates}
  lifecycle:
    preSync:
      - name: dba
        type: Approval
        approval: {groups: [dba]}
        timeout: 24h
      - name: backup
        type: Pod
        weight: 1
        timeout: 10m
        cleanup: OnSuccess
        podTemplate:
          spec:
            automountServiceAccountToken: false
            containers:
              - name: backup
                image: busybox:1.38.0
                command: [echo, "saved the data of {{ .release.namespace }}/{{ .release.name }}"]
