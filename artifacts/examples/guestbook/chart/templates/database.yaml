# This toy database contains one file, its schema. Anyone can read the schema, but writing it requires the password.
# The migration needs the database, so these objects are applied before the preSync hooks run.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-db
  annotations: {convoy.kumodo.io/apply-before-hooks: "true"}
stringData:
  password: {{ .Values.databasePassword | quote }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-db
  annotations: {convoy.kumodo.io/apply-before-hooks: "true"}
spec:
  selector: {app: {{ .Release.Name }}-db}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-db
  annotations: {convoy.kumodo.io/apply-before-hooks: "true"}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}-db}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}-db}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: database
          image: {{ .Values.image }}
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ .Release.Name }}-db, key: password}
          command:
            - sh
            - -ec
            - |
              mkdir -p /data/cgi-bin
              [ -e /data/schema ] || echo "no schema" > /data/schema
              cat > /data/cgi-bin/migrate <<'END'
              #!/bin/sh
              head -c "$CONTENT_LENGTH" > /data/schema
              printf 'Content-Type: text/plain\r\n\r\n'
              END
              chmod +x /data/cgi-bin/migrate
              echo "/cgi-bin:admin:$PASSWORD" > /data/httpd.conf
              exec httpd -f -p 8080 -h /data -c /data/httpd.conf
          readinessProbe:
            httpGet: {path: /schema, port: 8080}
            periodSeconds: 1
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, emptyDir: {}}]
