# The benchmark generates the CRDs of this chart. They are in a subchart, as in kube-prometheus-stack, because Helm stores the files
# of the main chart in a Secret, where they would not fit.
apiVersion: v2
name: crds
version: 1.0.0
