apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "lameduck.configurationMetadata" . | nindent 2 }}
webhooks:
  {{- range $enabled := list false true }}
  {{- $route := dict "root" $ "enabled" $enabled "path" "/mutate" "pod" "object" "noMirror" true }}
  - name: {{ ternary "namespaces" "pods" $enabled }}.mutate.lameduck.io
    failurePolicy: {{ $.Values.webhook.failurePolicy }}
    timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: opted-in
        expression: |-
          {{- include "lameduck.optedIn" $route | nindent 10 }}
    {{- include "lameduck.webhook" $route | nindent 4 }}
  {{- end }}
  {{- if .Values.installCheck }}
  # Sees only the pod of the Job that `helm install` waits for, and changes nothing.
  - name: install-check.lameduck.io
    failurePolicy: Fail
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
    objectSelector:
      matchLabels: {app.kubernetes.io/name: lameduck-install-check}
    {{- include "lameduck.call" (dict "root" . "path" "/mutate") | nindent 4 }}
  {{- end }}
