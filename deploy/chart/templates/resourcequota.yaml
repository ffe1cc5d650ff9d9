{{- if hasPrefix "system-" .Values.priorityClassName -}}
# Outside kube-system, GKE admits a pod of a system priority only if a quota covers it.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "lameduck.metadata" . | nindent 2 }}
spec:
  hard: {pods: 1k}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName }}]}
{{- end }}
