# The defaults of chart 0.1.0. After `helm upgrade --reuse-values`, these stand in for values.yaml.
image:
  repository: lameduck
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
config: {}
webhook:
  failurePolicy: Ignore
  timeoutSeconds: 5
  excludeNamespaces: []
  annotations:
    admissions.enforcer/disabled: "true"
validation:
  enabled: true
  timeoutSeconds: 2
certificates:
  mode: self-managed
  certManager:
    issuerRef: {}
  files:
    secretName: ""
    caBundle: ""
metrics:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
replicas: 2
drainSeconds: 10
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 256Mi}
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
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
topologySpreadConstraints: []
