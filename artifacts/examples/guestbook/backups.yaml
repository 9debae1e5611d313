# Where the backup of docs/hooks.md goes. The sandbox provisions no volumes, so this one is a directory of its node.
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
