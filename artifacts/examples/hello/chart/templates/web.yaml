apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  page: {{ printf "%s from version %s\n" .Values.greeting .Chart.Version | quote }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {app: {{ .Release.Name }}}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      # The version label makes each upgrade replace the Pod.
      labels: {app: {{ .Release.Name }}, version: {{ .Chart.Version | quote }}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: {{ .Values.image }}
          command: [httpd, -f, -p, "8080", -h, /www]
          readinessProbe:
            httpGet: {path: /, port: 8080}
            periodSeconds: 1
          volumeMounts: [{name: www, mountPath: /www}]
      volumes:
        - name: www
          configMap:
            name: {{ .Release.Name }}
            items: [{key: page, path: index.html}]
