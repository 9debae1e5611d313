apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Cluster
metadata:
  name: staging
  labels: {app: hello, stage: staging}
spec:
  connectionMode: inCluster
  metadata: {greeting: Testing}
---
apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Cluster
metadata:
  name: europe
  labels: {app: hello, stage: production}
spec:
  connectionMode: inCluster
  metadata: {greeting: Good morning}
---
apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Cluster
metadata:
  name: america
  labels: {app: hello, stage: production}
spec:
  connectionMode: inCluster
  metadata: {greeting: Howdy}
