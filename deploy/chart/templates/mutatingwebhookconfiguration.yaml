apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "lameduck.configurationMetadata" . | nindent 2 }}
webhooks:
  {{- range $enabled := list false true }}
  {{- $route := dict "root" $ "enabled" $enabled "path" "/mutate" "pod" "object" }}
  - name: {{ ternary "namespaces" "pods" $enabled }}.mutate.lameduck.io
    failurePolicy: {{ $.Values.webhook.failurePolicy }}
    timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    # The kubelet runs a static pod from its file, whatever its mirror says.
    matchConditions:
      - name: opted-in-and-no-mirror
        expression: |-
          {{- include "lameduck.optedIn" $route | nindent 10 }}
          && !object.metadata.?annotations[?"kubernetes.io/config.mirror"].hasValue()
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
