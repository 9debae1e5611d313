# The benchmark generates the CRDs of this chart.
apiVersion: v2
name: large
version: 1.0.0
