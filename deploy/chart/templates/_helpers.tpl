{{/* The name of every object. 52 characters leave room for the longest suffix. */}}
{{- define "lameduck.name" -}}
{{- $name := ternary .Release.Name (printf "%s-lameduck" .Release.Name) (contains "lameduck" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "lameduck.selectorLabels" -}}
app.kubernetes.io/name: lameduck
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "lameduck.labels" -}}
{{ include "lameduck.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The metadata of a namespaced object. */}}
{{- define "lameduck.metadata" -}}
name: {{ include "lameduck.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "lameduck.labels" . | nindent 2 }}
{{- end }}

{{- define "lameduck.image" -}}
{{- with .Values.image -}}
{{- /* A values file's number is a float, which would print as 2.0261229e+07. */ -}}
{{- $tag := kindIs "float64" .tag | ternary (int64 .tag | toString) .tag | default $.Chart.AppVersion -}}
image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ $tag }}{{ end }}"
imagePullPolicy: {{ .pullPolicy }}
{{- end -}}
{{- end }}

{{/*
The config is an annotation of the pods that read it. A ConfigMap would change under the replicas of
the last release, and they would crash at their next restart if the new config is at fault.
*/}}
{{- define "lameduck.podAnnotations" -}}
{{ merge (dict "config.yaml" (toYaml .Values.config)) .Values.podAnnotations | toYaml }}
{{- end }}

{{- define "lameduck.configVolume" -}}
- name: config
  downwardAPI:
    items:
      - path: config.yaml
        fieldRef: {apiVersion: v1, fieldPath: "metadata.annotations['config.yaml']"}
{{- end }}

{{/* Each mode has its own Secret, so that changing the mode never makes two writers share one. */}}
{{- define "lameduck.secretName" -}}
{{- $name := include "lameduck.name" . -}}
{{- get (dict
  "self-managed" (printf "%s-tls" $name)
  "cert-manager" (printf "%s-serving" $name)
  "files" .Values.certificates.files.secretName
) .Values.certificates.mode -}}
{{- end }}

{{/* The metadata of both webhook configurations. */}}
{{- define "lameduck.configurationMetadata" -}}
{{- $name := include "lameduck.name" . -}}
{{- $annotations := .Values.webhook.annotations | default dict | deepCopy -}}
{{- if eq .Values.certificates.mode "cert-manager" -}}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace $name) -}}
{{- end -}}
name: {{ $name }}
labels:
  {{- include "lameduck.labels" . | nindent 2 }}
{{- with $annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/*
How a webhook calls us. Takes root, path, and enabled: whether this is the route for namespaces that
opted in. The caBundle is left out unless the user gave one: a field that the chart never names is
one that Helm, Argo CD and Flux leave alone.
*/}}
{{- define "lameduck.call" -}}
{{- $certificates := .root.Values.certificates -}}
admissionReviewVersions: [v1]
sideEffects: None
clientConfig:
  service:
    name: {{ include "lameduck.name" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
    path: {{ .path }}{{ if .enabled }}/namespace{{ end }}
    port: 443
  {{- if and (eq $certificates.mode "files") $certificates.files.caBundle }}
  caBundle: {{ b64enc $certificates.files.caBundle }}
  {{- end }}
{{- end }}

{{/* The same, for the namespaces of its route. */}}
{{- define "lameduck.webhook" -}}
{{ include "lameduck.call" . }}
namespaceSelector:
  {{- include "lameduck.namespaceSelector" . | nindent 2 }}
{{- end }}

{{/*
For the chart's other pods: the webhook's security context, pull secrets and choice of nodes. Not
its pod affinity, which is written to keep the webhook's replicas apart.
*/}}
{{- define "lameduck.likeTheWebhook" -}}
enableServiceLinks: false
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- with (.Values.affinity).nodeAffinity }}
affinity:
  nodeAffinity:
    {{- toYaml . | nindent 4 }}
{{- end }}
{{- end }}
