{{- with .Values.metrics.prometheusRule }}
{{- if .enabled }}
{{- $ours := printf "job=%q, namespace=%q" (include "lameduck.name" $) $.Release.Namespace -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "lameduck.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (include "lameduck.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  groups:
    - name: lameduck
      rules:
        - alert: LameduckDown
          expr: absent(lameduck_certificate_expiry_timestamp_seconds{ {{- $ours -}} })
          for: 5m
          labels: {severity: {{ eq $.Values.webhook.failurePolicy "Fail" | ternary "critical" "warning" }}}
          annotations:
            summary: No lameduck replica is up with a certificate to serve.
            description: Pods that opted in {{ eq $.Values.webhook.failurePolicy "Fail" | ternary "are refused" "start without their delay" }}.
        # Only the API server knows of calls that never arrived. Its counters appear with the first
        # failure, which increase() misses, so a counter that is new counts too.
        {{- $failed := `{__name__=~"apiserver_admission_webhook_(fail_open|rejection)_count", name=~".+[.]mutate[.]lameduck[.]io", error_type!="no_error"}` }}
        - alert: LameduckCallsFailing
          expr: >-
            sum(increase({{ $failed }}[10m])) > 0
            or sum(({{ $failed }} unless {{ $failed }} offset 10m)
            and on (job, instance) up offset 10m == 1) > 0
          labels: {severity: warning}
          annotations:
            summary: The API server could not call lameduck.
            description: Pods were refused or started without their delay. `lameduck audit -A` finds the latter.
        - alert: LameduckReviewErrors
          expr: sum(increase(lameduck_reviews_total{ {{- $ours }}, outcome="error"}[10m])) > 0
          labels: {severity: warning}
          annotations:
            summary: lameduck failed while reviewing a pod.
            description: The replicas' logs name the pod and the cause.
        - alert: LameduckSlow
          expr: >-
            histogram_quantile(0.99, sum by (le) (rate(lameduck_review_duration_seconds_bucket{ {{- $ours -}} }[5m]))) > 0.25
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: One review in a hundred takes over 250 ms.
            description: The replicas may be short of CPU.
        - alert: LameduckCertificateExpiring
          expr: min(lameduck_certificate_expiry_timestamp_seconds{ {{- $ours -}} }) - time() < 14 * 86400
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: A lameduck replica serves a certificate with less than 14 days left.
            description: It should have been renewed by now. The replica's log says what is in the way.
    {{- if $.Values.observer.enabled }}
    {{- $observer := printf "job=%q" (include "lameduck.observer.name" $) }}
    - name: lameduck-observer
      rules:
        - alert: LameduckDrainsFailing
          expr: >-
            sum by (namespace, workload, outcome)
            (increase(lameduck_shutdowns_total{ {{- $observer }}, outcome=~"cut-short|not-applied|stopped-early|killed|overran"}[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: {{ `A pod of {{ $labels.namespace }}/{{ $labels.workload }} did not drain ({{ $labels.outcome }}).` }}
            description: Requests may have failed. The observer's log has a record of each pod and its containers.
        - alert: LameduckObserverDown
          expr: absent(lameduck_watch_connected{ {{- $observer -}} } == 1)
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The lameduck observer is down, or has lost the API server.
            description: Drains that fail go unseen meanwhile. The observer's log has the cause.
    {{- end }}
{{- end }}
{{- end }}
