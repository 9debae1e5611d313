apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: script
spec:
  discover:
    fileName: render.sh
  preserveFileMode: true
  generate:
    command: [./render.sh]
