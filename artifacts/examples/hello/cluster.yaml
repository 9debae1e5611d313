apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Cluster
metadata:
  name: local
spec:
  connectionMode: inCluster
  serviceAccountName: deployer
