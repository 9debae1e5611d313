# hack/demo.sh creates this policy as the platform team. In a production namespace, each sync then waits for a backup,
# and for an approval from a database administrator.
apiVersion: extensions.convoy.kumodo.io/v1alpha1
kind: ReleasePolicy
metadata:
  name: production
spec:
  namespaceSelector:
    matchLabels: {stage: production}
  # The application's team has no permissions in this namespace, so it cannot change the Job or read the Secret.
  runAs: {namespace: platform, serviceAccountName: gates}
  lifecycle:
    preSync:
      - name: backup
        type: Job
        timeout: 2m
        jobTemplate:
          spec:
            backoffLimit: 0
            template:
              spec:
                containers:
                  - name: backup
                    image: busybox:1.38.0
                    env:
                      - name: DATABASE
                        valueFrom:
                          secretKeyRef: {name: databases, key: "{{ .release.namespace }}"}
                    # The toy database contains one line, so the log that convoy keeps is the backup.
                    command:
                      - sh
                      - -ec
                      - |
                        content=$(wget -qO- "http://$DATABASE/schema")
                        echo "backup of {{ .release.namespace }}/{{ .release.name }}: $content"
      - name: dba
        type: Approval
        weight: 1
        approval: {users: [dba]}
