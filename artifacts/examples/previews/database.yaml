# A toy database server that all previews share, in place of a real server such as PostgreSQL. Each database is a file,
# which is served at /NAME.
apiVersion: v1
kind: Service
metadata:
  name: database
spec:
  selector: {app: database}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: database
spec:
  selector:
    matchLabels: {app: database}
  template:
    metadata:
      labels: {app: database}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: database
          image: busybox:1.38.0
          command:
            - sh
            - -ec
            - |
              mkdir -p /data/cgi-bin
              cat > /data/cgi-bin/seed <<'END'
              #!/bin/sh
              head -c "$CONTENT_LENGTH" > "/data/${QUERY_STRING##*/}"
              printf 'Content-Type: text/plain\r\n\r\n'
              END
              cat > /data/cgi-bin/drop <<'END'
              #!/bin/sh
              rm -f "/data/${QUERY_STRING##*/}"
              printf 'Content-Type: text/plain\r\n\r\n'
              END
              chmod +x /data/cgi-bin/*
              echo ok > /data/index.html
              exec httpd -f -p 8080 -h /data
          readinessProbe:
            httpGet: {path: /, port: 8080}
            periodSeconds: 1
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, emptyDir: {}}]
