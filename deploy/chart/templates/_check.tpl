{{/*
A Job that Helm waits for. Takes root, name, hook and deadline. It ends inside the container, so
that the caller goes on with its command.
*/}}
{{- define "lameduck.check" -}}
{{- $values := .root.Values -}}
{{- $labels := include "lameduck.labels" .root | fromYaml | merge (dict "app.kubernetes.io/name" (print "lameduck-" .name)) -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "lameduck.name" .root | trunc 44 | trimSuffix "-" }}-{{ .name }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
  annotations:
    helm.sh/hook: {{ .hook }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  activeDeadlineSeconds: {{ .deadline }}
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels:
        {{- merge $labels $values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "lameduck.io/enabled" "false") $values.podAnnotations | toYaml | nindent 8 }}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      {{- include "lameduck.likeTheWebhook" .root | nindent 6 }}
      containers:
        - name: check
          {{- include "lameduck.image" .root | nindent 10 }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml $values.resources | nindent 12 }}
          securityContext:
            {{- toYaml $values.securityContext | nindent 12 }}
{{- end }}
