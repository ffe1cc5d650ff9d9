{{- with .Values.metrics.serviceMonitor }}
{{- if and .enabled $.Values.observer.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "lameduck.observer.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (include "lameduck.observer.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "lameduck.observer.selectorLabels" $ | nindent 6 }}
  endpoints:
    # A shutdown's `namespace` is that of the pod that stopped, not the observer's.
    - {port: metrics, path: /metrics, interval: {{ .interval }}, honorLabels: true}
{{- end }}
{{- end }}
