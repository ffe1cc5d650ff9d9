# A chart from `make release` names its own image. With the chart of a checkout, name yours.
image:
  repository: lameduck
  tag: ""      # by default the chart's appVersion; quote one that has a dot or starts with 0
  digest: ""   # sha256:..., wins over the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The config file, as docs/settings.md describes it.
# The webhook's selectors follow its rules, and a change restarts the replicas.
config: {}

webhook:
  # While no replica answers, a pod that opted in starts without its delay (Ignore) or is refused (Fail).
  failurePolicy: Ignore
  timeoutSeconds: 5
  # Never sent to the webhook, like kube-system and the release's own namespace.
  excludeNamespaces: []
  # For both webhook configurations.
  annotations:
    # Otherwise AKS rewrites the selectors, which Helm and GitOps tools then see as a conflict.
    admissions.enforcer/disabled: "true"

# Warnings at apply and at delete. It always fails open.
validation:
  enabled: true
  # Which new pods to check again once all mutating webhooks have run, at the cost of a second call.
  # auto: those that missed their patch, and all under `grace-policy: deny` or image volumes.
  newPods: auto   # auto, true (all) or false (none)
  timeoutSeconds: 2

# `helm install` returns only once the API server has called a replica. A Helm hook checks that.
installCheck: true

certificates:
  mode: self-managed   # self-managed, cert-manager or files
  certManager:
    issuerRef: {}      # {name: ..., kind: ClusterIssuer}; by default the chart brings its own CA
  files:
    secretName: ""     # a Secret with tls.crt and tls.key for SERVICE.NAMESPACE.svc
    caBundle: ""       # PEM; leave it empty if something else injects it

# One pod that runs `lameduck watch` on all namespaces, and logs and counts how each pod stopped.
observer:
  enabled: false
  resources: {}        # by default the same as `resources`

metrics:
  # Both need the Prometheus Operator. Give them the labels that your Prometheus selects.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap with a Grafana dashboard, for Grafana's sidecar to find.
  dashboard:
    enabled: false
    namespace: ""      # by default the release's
    labels: {}         # by default grafana_dashboard: "1"

replicas: 2
# How long a replica goes on answering after SIGTERM, while the API servers learn that it is leaving.
drainSeconds: 10
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 256Mi}

# For clusters whose API server cannot reach pod addresses. Pod Security "baseline" forbids it.
hostNetwork: false
ports:
  https: 8443
  health: 8080

podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

fullnameOverride: ""
podAnnotations: {}
podLabels: {}
# At a lower priority, any workload that fills the nodes can preempt every replica.
priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# By default replicas prefer different nodes.
topologySpreadConstraints: []
