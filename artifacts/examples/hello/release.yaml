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
      chart: {name: hello, version: 1.0.0}
  content:
    type: helm
    helm:
      values:
        - {type: inline, inline: {greeting: Good morning}}
  syncPolicy:
    automatic: true
    prune: {orphaned: true}
