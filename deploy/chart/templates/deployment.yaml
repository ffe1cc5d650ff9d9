{{- $name := include "lameduck.name" . -}}
{{- $selfManaged := eq .Values.certificates.mode "self-managed" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "lameduck.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: RollingUpdate
    {{- if .Values.hostNetwork }}
    # A new replica may need the ports of an old one.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "lameduck.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "lameduck.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- include "lameduck.podAnnotations" . | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ $selfManaged }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 20 }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "hostNetwork" "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "lameduck.selectorLabels" . | nindent 14 }}
      {{- end }}
      containers:
        - name: lameduck
          {{- include "lameduck.image" . | nindent 10 }}
          args:
            - serve
            - --config=/etc/lameduck/config/config.yaml
            - --port={{ .Values.ports.https }}
            - --health-port={{ .Values.ports.health }}
            - --drain-seconds={{ .Values.drainSeconds }}
            {{- if $selfManaged }}
            - --cert-secret={{ include "lameduck.secretName" . }}
            - --service={{ $name }}
            - --webhook-configuration={{ $name }}
            {{- else }}
            - --cert-dir=/etc/lameduck/tls
            {{- end }}
          ports:
            - {name: https, containerPort: {{ .Values.ports.https }}, protocol: TCP}
            - {name: health, containerPort: {{ .Values.ports.health }}, protocol: TCP}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/lameduck/config, readOnly: true}
            {{- if not $selfManaged }}
            - {name: tls, mountPath: /etc/lameduck/tls, readOnly: true}
            {{- end }}
      volumes:
        {{- include "lameduck.configVolume" . | nindent 8 }}
        {{- if not $selfManaged }}
        - name: tls
          secret: {secretName: {{ include "lameduck.secretName" . | required "certificates.files.secretName must name the Secret with tls.crt and tls.key" | quote }}}
        {{- end }}
