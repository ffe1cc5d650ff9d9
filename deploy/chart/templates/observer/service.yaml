{{- if .Values.observer.enabled -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "lameduck.observer.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "lameduck.observer.selectorLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: health, protocol: TCP}
{{- end }}
