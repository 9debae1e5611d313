apiVersion: source.convoy.kumodo.io/v1alpha1
kind: HelmRegistry
metadata:
  name: charts
spec:
  url: $GIT_URL/charts
