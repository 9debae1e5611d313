# The page shows the greeting and the current schema of the database.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-web
spec:
  selector: {app: {{ .Release.Name }}-web}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-web
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}-web}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}-web}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: {{ .Values.image }}
          env:
            - name: GREETING
              value: {{ .Values.greeting | quote }}
            # Kubernetes sets an environment variable for each Service, so this works without cluster DNS.
            - name: DATABASE
              value: $({{ .Release.Name | upper | replace "-" "_" }}_DB_SERVICE_HOST)
          command:
            - sh
            - -ec
            - |
              mkdir -p /www/cgi-bin
              cat > /www/cgi-bin/index.cgi <<'END'
              #!/bin/sh
              printf 'Content-Type: text/plain\r\n\r\n'
              echo "$GREETING ($(wget -qO- "http://$DATABASE/schema"))"
              END
              chmod +x /www/cgi-bin/index.cgi
              exec httpd -f -p 8080 -h /www
          readinessProbe:
            tcpSocket: {port: 8080}
            periodSeconds: 1
          volumeMounts: [{name: www, mountPath: /www}]
      volumes: [{name: www, emptyDir: {}}]
