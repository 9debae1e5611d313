{{- define "large.hook" }}
metadata:
  name: {{ .name }}
  annotations:
    helm.sh/hook: {{ .events }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- $name := printf "%s-admission" .Release.Name }}
{{- $both := dict "name" $name "events" "pre-install,pre-upgrade,post-install,post-upgrade" }}
apiVersion: v1
kind: ServiceAccount
{{- include "large.hook" $both }}
{{- range list "Role" "ClusterRole" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}
{{- include "large.hook" $both }}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
{{- include "large.hook" $both }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ . }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace }}}
{{- end }}
{{- range list "pre" "post" }}
---
apiVersion: batch/v1
kind: Job
{{- include "large.hook" (dict "name" (printf "%s-%s" $name .) "events" (printf "%s-install,%s-upgrade" . .)) }}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      serviceAccountName: {{ $name }}
      containers:
        - name: certificate
          image: busybox:1.38.0
          command: ["true"]
{{- end }}
