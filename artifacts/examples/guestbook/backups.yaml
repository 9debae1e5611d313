# The volume for the backup example in docs/hooks.md. The sandbox has no volume provisioner, so this volume is a
# directory on the node.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: backups
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /var/lib/backups, type: DirectoryOrCreate}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: backups
spec:
  volumeName: backups
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
