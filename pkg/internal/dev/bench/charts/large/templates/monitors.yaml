{{- range $number := until 60 }}
---
apiVersion: bench.example.com/v1
kind: Monitor{{ index (list "A" "B" "C" "D") (mod $number 4) }}
metadata:
  name: {{ $.Release.Name }}-{{ $number }}
spec:
  rules:
    {{- range until 30 }}
    - sum by (namespace, pod) (rate(requests_total{monitor="{{ $number }}", rule="{{ . }}"}[5m])) > 0
    {{- end }}
{{- end }}
