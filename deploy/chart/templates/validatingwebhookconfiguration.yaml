{{- if .Values.validation.enabled -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "lameduck.configurationMetadata" . | nindent 2 }}
webhooks:
  {{- range $enabled := list false true }}
  {{- $route := dict "root" $ "enabled" $enabled "path" "/validate" "pod" "pod" }}
  - name: {{ ternary "namespaces" "pods" $enabled }}.validate.lameduck.io
    failurePolicy: Ignore
    timeoutSeconds: {{ $.Values.validation.timeoutSeconds }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE], scope: Namespaced}
      - {apiGroups: [""], apiVersions: [v1], resources: [replicationcontrollers], operations: [CREATE, UPDATE], scope: Namespaced}
      - {apiGroups: [apps], apiVersions: [v1], resources: [daemonsets, deployments, replicasets], operations: [CREATE, UPDATE], scope: Namespaced}
      - {apiGroups: [apps], apiVersions: [v1], resources: [statefulsets], operations: [CREATE, UPDATE, DELETE], scope: Namespaced}
      - {apiGroups: [batch], apiVersions: [v1], resources: [cronjobs, jobs], operations: [CREATE, UPDATE], scope: Namespaced}
      - {apiGroups: [argoproj.io], apiVersions: [v1alpha1], resources: [rollouts], operations: [CREATE, UPDATE], scope: Namespaced}
    matchConditions:
      - name: opted-in
        expression: |-
          [request.operation == "DELETE" ? oldObject : object].map(subject,
            request.kind.kind == "Pod" ? subject : subject.spec.?jobTemplate.spec.orValue(subject.spec).?template.orValue({})
          ).all(pod,
            {{- include "lameduck.optedIn" $route | nindent 12 }}
          )
      # With the next two, scaling and ordinary deletes never wait for lameduck, even while it hangs.
      - name: template-changed
        expression: |-
          request.operation != "UPDATE"
          || object.spec.?template != oldObject.spec.?template
          || object.spec.?jobTemplate != oldObject.spec.?jobTemplate
      - name: drain-cut-short
        expression: |-
          request.operation != "DELETE" || (request.kind.kind == "StatefulSet"
            ? oldObject.spec.replicas > 0 || oldObject.?status.?replicas.orValue(0) > 0
            : oldObject.metadata.?labels[?"lameduck.io/managed"] == optional.of("true")
              && !request.userInfo.username.startsWith("system:node:")
              && has(request.options.gracePeriodSeconds)
              && request.options.gracePeriodSeconds < oldObject.spec.terminationGracePeriodSeconds)
    {{- include "lameduck.webhook" $route | nindent 4 }}
  {{- end }}
  {{- if .Values.validation.newPods }}
  {{- $imageVolumes := eq (toString (.Values.config).toolboxMode) "image-volume" }}
  {{- $everyPod := or $imageVolumes (ne (toString .Values.validation.newPods) "auto") }}
  # New pods, as they will be stored: those that missed their patch, and those that a later webhook
  # or the API server could harm in a way that /mutate never sees.
  {{- range $enabled := list false true }}
  {{- $route := dict "root" $ "enabled" $enabled "path" "/validate" "pod" "object" }}
  {{- range $managed := list true false }}
  - name: {{ ternary "managed" "unmanaged" $managed }}.{{ ternary "namespaces" "pods" $enabled }}.validate.lameduck.io
    failurePolicy: Ignore
    timeoutSeconds: {{ $.Values.validation.timeoutSeconds }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: lameduck.io/managed, operator: {{ ternary "In" "NotIn" $managed }}, values: ["true"]}
        {{- if and $managed (not $everyPod) }}
        - {key: lameduck.io/validate, operator: In, values: ["true"]}
        {{- end }}
    {{- if not $managed }}
    matchConditions:
      - name: opted-in
        expression: |-
          {{- include "lameduck.optedIn" $route | nindent 10 }}
    {{- end }}
    {{- include "lameduck.webhook" $route | nindent 4 }}
  {{- end }}
  {{- end }}
  {{- end }}
{{- end }}
