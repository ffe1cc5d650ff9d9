# For `promtool test rules`. rules.yaml is the chart's PrometheusRule, with the observer on.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: the last replica goes, and another installation's does not hide that
    interval: 1m
    input_series:
      - series: lameduck_certificate_expiry_timestamp_seconds{job="lameduck", namespace="lameduck", pod="a"}
        values: 30000000+0x2 stale
      - series: lameduck_certificate_expiry_timestamp_seconds{job="lameduck", namespace="lameduck", pod="b"}
        values: 30000000+0x10 stale
      - series: lameduck_certificate_expiry_timestamp_seconds{job="other", namespace="other"}
        values: 30000000+0x20
    alert_rule_test:
      - {alertname: LameduckDown, eval_time: 15m}
      - alertname: LameduckDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: lameduck, namespace: lameduck}
            exp_annotations:
              summary: No lameduck replica is up with a certificate to serve.
              description: Pods that opted in start without their delay.

  - name: a first call fails open, later another, then one fails closed
    interval: 1m
    input_series:
      - series: up{job="apiserver", instance="a"}
        values: 1+0x70
      - series: apiserver_admission_webhook_fail_open_count{job="apiserver", instance="a", name="pods.mutate.lameduck.io"}
        values: _x15 1+0x19 2+0x35
      - series: apiserver_admission_webhook_rejection_count{job="apiserver", instance="a", name="namespaces.mutate.lameduck.io", error_type="calling_webhook_error"}
        values: _x55 1+0x15
    alert_rule_test:
      - {alertname: LameduckCallsFailing, eval_time: 14m}
      - alertname: LameduckCallsFailing
        eval_time: 15m
        exp_alerts: &calls_failing
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The API server could not call lameduck.
              description: Pods were refused or started without their delay. `lameduck audit -A` finds the latter.
      - {alertname: LameduckCallsFailing, eval_time: 34m}
      - {alertname: LameduckCallsFailing, eval_time: 35m, exp_alerts: *calls_failing}
      - {alertname: LameduckCallsFailing, eval_time: 54m}
      - {alertname: LameduckCallsFailing, eval_time: 55m, exp_alerts: *calls_failing}

  - name: denials, another webhook's failures, and old ones that a new Prometheus finds
    interval: 1m
    input_series:
      - series: up{job="apiserver", instance="a"}
        values: 1+0x20
      - series: apiserver_admission_webhook_fail_open_count{job="apiserver", instance="a", name="pods.mutate.lameduck.io"}
        values: 7+0x20
      - series: apiserver_admission_webhook_rejection_count{job="apiserver", instance="a", name="pods.mutate.lameduck.io", error_type="no_error"}
        values: 0+1x20
      - series: apiserver_admission_webhook_fail_open_count{job="apiserver", instance="a", name="mutate.example.com"}
        values: 0+1x20
    alert_rule_test:
      - {alertname: LameduckCallsFailing, eval_time: 5m}
      - {alertname: LameduckCallsFailing, eval_time: 15m}

  - name: one review ends in an error
    interval: 1m
    input_series:
      - series: lameduck_reviews_total{job="lameduck", namespace="lameduck", outcome="error"}
        values: 0+0x5 1+0x20
      - series: lameduck_reviews_total{job="lameduck", namespace="lameduck", outcome="patched"}
        values: 0+9x25
    alert_rule_test:
      - {alertname: LameduckReviewErrors, eval_time: 5m}
      - alertname: LameduckReviewErrors
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: lameduck failed while reviewing a pod.
              description: The replicas' logs name the pod and the cause.
      - {alertname: LameduckReviewErrors, eval_time: 17m}

  - name: after 20 minutes, one review in ten is slow
    interval: 1m
    input_series:
      - series: lameduck_review_duration_seconds_bucket{job="lameduck", namespace="lameduck", le="0.25"}
        values: 0+100x20 2090+90x20
      - series: lameduck_review_duration_seconds_bucket{job="lameduck", namespace="lameduck", le="1.0"}
        values: 0+100x41
      - series: lameduck_review_duration_seconds_bucket{job="lameduck", namespace="lameduck", le="+Inf"}
        values: 0+100x41
    alert_rule_test:
      - {alertname: LameduckSlow, eval_time: 35m}
      - alertname: LameduckSlow
        eval_time: 37m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: One review in a hundred takes over 250 ms.
              description: The replicas may be short of CPU.

  - name: one replica's certificate has 14 days and 10 minutes left
    interval: 1m
    input_series:
      - series: lameduck_certificate_expiry_timestamp_seconds{job="lameduck", namespace="lameduck", pod="a"}
        values: 1210200+0x30
      - series: lameduck_certificate_expiry_timestamp_seconds{job="lameduck", namespace="lameduck", pod="b"}
        values: 30000000+0x30
    alert_rule_test:
      - {alertname: LameduckCertificateExpiring, eval_time: 25m}
      - alertname: LameduckCertificateExpiring
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A lameduck replica serves a certificate with less than 14 days left.
              description: It should have been renewed by now. The replica's log says what is in the way.

  - name: one drain fails among many shutdowns, and the observer's restart is no new failure
    interval: 1m
    input_series:
      - series: lameduck_shutdowns_total{job="lameduck-observer", namespace="shop", workload="web", outcome="killed"}
        values: 0+0x5 1+0x20 0+0x10
      - series: lameduck_shutdowns_total{job="lameduck-observer", namespace="shop", workload="web", outcome="drained"}
        values: 0+3x36
      - series: lameduck_shutdowns_total{job="lameduck-observer", namespace="shop", workload="db", outcome="no-delay"}
        values: 0+1x36
      - series: lameduck_shutdowns_total{job="lameduck-observer", namespace="shop", workload="db", outcome="unknown"}
        values: 0+1x36
    alert_rule_test:
      - {alertname: LameduckDrainsFailing, eval_time: 5m}
      - alertname: LameduckDrainsFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workload: web, outcome: killed}
            exp_annotations:
              summary: A pod of shop/web did not drain (killed).
              description: Requests may have failed. The observer's log has a record of each pod and its containers.
      - {alertname: LameduckDrainsFailing, eval_time: 22m}
      - {alertname: LameduckDrainsFailing, eval_time: 30m}

  - name: a pod that missed the webhook is a failure, and one whose max-delay ran out is none
    interval: 1m
    input_series:
      - series: lameduck_shutdowns_total{job="lameduck-observer", namespace="shop", workload="web", outcome="not-applied"}
        values: 0 0 1 1
      - series: lameduck_shutdowns_total{job="lameduck-observer", namespace="shop", workload="web", outcome="ran-out"}
        values: 0 0 1 1
    alert_rule_test:
      - alertname: LameduckDrainsFailing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workload: web, outcome: not-applied}
            exp_annotations:
              summary: A pod of shop/web did not drain (not-applied).
              description: Requests may have failed. The observer's log has a record of each pod and its containers.

  - name: the observer loses the API server, finds it again, and later goes
    interval: 1m
    input_series:
      - series: lameduck_watch_connected{job="lameduck-observer", namespace="lameduck"}
        values: 1+0x4 0+0x14 1+0x4 stale
    alert_rule_test:
      - {alertname: LameduckObserverDown, eval_time: 14m}
      - alertname: LameduckObserverDown
        eval_time: 15m
        exp_alerts: &observer_down
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The lameduck observer is down, or has lost the API server.
              description: Drains that fail go unseen meanwhile. The observer's log has the cause.
      - {alertname: LameduckObserverDown, eval_time: 21m}
      - {alertname: LameduckObserverDown, eval_time: 35m, exp_alerts: *observer_down}
