apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Release
metadata:
  name: hello
spec:
  clusterRef: {name: local}
  source:
    type: helmRegistry
    helmRegistry:
      name: charts
      chart: {name: hello, version: 2.0.0}
  content:
    type: helm
    helm:
      values:
        - {type: inline, inline: {greeting: Good morning}}
  syncPolicy:
    automatic: true
    prune: {orphaned: true}
lifecycle:
  preSync:
    - name: migrate
      type: Job
      onFailure: Fail
      timeout: 5m
      cleanup: OnSuccess
      jobTemplate:
        spec:
          backoffLimit: 0
          template:
            spec:
              containers:
                - name: migrate
                  image: busybox:1.38.0
                  command: [echo, "migrated the database to {{ .sync.version }}"]    # this line has a mistake
