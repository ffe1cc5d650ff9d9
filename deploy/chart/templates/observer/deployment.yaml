{{- if .Values.observer.enabled -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "lameduck.observer.metadata" . | nindent 2 }}
spec:
  # Two observers at once would record every shutdown twice.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "lameduck.observer.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "lameduck.observer.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- include "lameduck.podAnnotations" . | nindent 8 }}
    spec:
      serviceAccountName: {{ include "lameduck.observer.name" . }}
      {{- include "lameduck.likeTheWebhook" . | nindent 6 }}
      containers:
        - name: observer
          {{- include "lameduck.image" . | nindent 10 }}
          args:
            - watch
            - --all-namespaces
            - --output=json
            - --config=/etc/lameduck/config/config.yaml
            - --metrics-port={{ .Values.ports.health }}
          ports:
            - {name: health, containerPort: {{ .Values.ports.health }}, protocol: TCP}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- .Values.observer.resources | default .Values.resources | toYaml | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/lameduck/config, readOnly: true}
      volumes:
        {{- include "lameduck.configVolume" . | nindent 8 }}
{{- end }}
