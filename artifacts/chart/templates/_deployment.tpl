{{/*
Renders the Deployment of a program, and a PodDisruptionBudget if the program has more than one replica.
The argument is a dict with these keys:
  root       the root context
  component  the program's name without "convoy-"
  values     the program's section of .Values
  settings   the chart's settings for this program: strategy, annotations, args, volumes, volumeMounts, and
             pod and container, which have extra fields for the Pod's spec and for the container
*/}}
{{- define "convoy.deployment" -}}
{{- $root := .root -}}
{{- $values := .values -}}
{{- $image := $root.Values.image -}}
{{- $name := printf "convoy-%s" .component -}}
apiVersion: apps/v1
kind: Deployment
{{ include "convoy.metadata" (list $root .component) }}
spec:
  replicas: {{ $values.replicas }}
  strategy: {{ .settings.strategy | default (dict "type" "RollingUpdate" "rollingUpdate" (dict "maxSurge" 1 "maxUnavailable" 0)) | toJson }}
  selector:
    matchLabels:
      {{- include "convoy.selector" .component | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "convoy.selector" .component | fromYaml) ($values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "kubectl.kubernetes.io/default-container" $name) (.settings.annotations | default dict) ($values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      {{- with .settings.pod }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      securityContext:
        {{- toYaml $root.Values.podSecurityContext | nindent 8 }}
      {{- with $image.pullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with pick $values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      {{- if not (hasKey $values "affinity") }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "convoy.selector" .component | nindent 20 }}
      {{- end }}
      {{- with $values.initContainers }}
      initContainers:
        {{- range . }}
        - {{ hasKey . "securityContext" | ternary . (set (deepCopy .) "securityContext" $root.Values.securityContext) | toYaml | nindent 10 | trim }}
        {{- end }}
      {{- end }}
      containers:
        - name: {{ $name }}
          image: {{ printf "%s:%s" $image.repository ($image.tag | default $root.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $image.pullPolicy }}
          command: [{{ $name }}]
          args:
            {{- if ne .component "webhook" }}
            - --deployer={{ $root.Release.Namespace }}/convoy-deployer
            {{- end }}
            {{- concat .settings.args ($values.extraArgs | default list) | toYaml | nindent 12 }}
          {{- toYaml .settings.container | nindent 10 }}
          {{- with pick $values "env" "resources" }}
          {{- toYaml . | nindent 10 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            {{- toYaml $root.Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- with concat (.settings.volumeMounts | default list) ($values.volumeMounts | default list) }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- with concat (.settings.volumes | default list) ($values.volumes | default list) }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- if gt (int $values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "convoy.metadata" (list $root .component) }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "convoy.selector" .component | nindent 6 }}
{{- end }}
{{- end }}
