{{/*
Which requests reach lameduck. These mirror the planner's own test of who has opted in, so that
nobody else depends on the webhook being up.

Webhooks come in pairs, and a namespace's label picks exactly one of a pair or none. Rules become
match conditions, not more webhooks: a mutating webhook added by an upgrade would have no caBundle
at first, and a pod could match two.
*/}}

{{- define "lameduck.true" }}true yes on 1{{ end }}
{{- define "lameduck.false" }}false no off 0{{ end }}

{{/* Some words in every letter case, quoted, as a YAML list's items. Selectors cannot ignore case. */}}
{{- define "lameduck.spellings" -}}
{{- $lines := list -}}
{{- range $word := splitList " " . -}}
  {{- $spellings := list "" -}}
  {{- range $letter := splitList "" $word -}}
    {{- $longer := list -}}
    {{- range $spellings -}}
      {{- $longer = concat $longer (list (print . $letter) (print . (upper $letter))) -}}
    {{- end -}}
    {{- $spellings = uniq $longer -}}
  {{- end -}}
  {{- range chunk 8 $spellings -}}
    {{- $lines = append $lines (printf "\"%s\"," (join "\", \"" .)) -}}
  {{- end -}}
{{- end -}}
{{- join "\n" $lines -}}
{{- end }}

{{/* Takes root and enabled. */}}
{{- define "lameduck.namespaceSelector" -}}
matchExpressions:
  - key: kubernetes.io/metadata.name
    operator: NotIn
    values: {{ concat (list "kube-system" .root.Release.Namespace) .root.Values.webhook.excludeNamespaces | uniq | toJson }}
  - key: lameduck.io/enabled
    operator: {{ ternary "In" "NotIn" .enabled }}
    values: [
      {{- include "lameduck.true" . | include "lameduck.spellings" | nindent 6 }}
      {{- if not .enabled }}
      {{- include "lameduck.false" . | include "lameduck.spellings" | nindent 6 }}
      {{- end }}
      ]
{{- end }}

{{/* CEL: whether the request's namespace is in a rule's list, which may hold patterns with `*`. */}}
{{- define "lameduck.inNamespaces" -}}
{{- if contains "*" (join "" .) -}}
request.namespace.matches({{ join "|" . | replace "*" ".*" | printf "^(%s)$" | toJson }})
{{- else -}}
request.namespace in {{ toJson . }}
{{- end -}}
{{- end }}

{{/*
CEL: whether a pod has opted in. Takes root, enabled, and pod: the name of a pod or a template.
A setting on the pod decides; else the first rule that matches, if it sets `enabled`; else the
namespace. Every key but status and accept counts as a setting, so a typo gets its warning, and a
new setting needs no change here. With noMirror, a static pod's mirror never has: the kubelet runs
the pod from its file. Each step costs the API server time, twice for a pod that we patch.
*/}}
{{- define "lameduck.optedIn" -}}
{{- $verdicts := list -}}
{{- $rulesMatter := false -}}
{{- range $rule := (.root.Values.config).rules -}}
  {{- $tests := list -}}
  {{- with $rule.namespaces -}}
    {{- $tests = append $tests (include "lameduck.inNamespaces" .) -}}
  {{- end -}}
  {{- range $key, $value := $rule.matchLabels -}}
    {{- $label := printf "%s.?metadata.?labels[?%s]" $.pod (toJson $key) -}}
    {{- $tests = append $tests (printf "%s == optional.of(%s)" $label (toJson $value)) -}}
  {{- end -}}
  {{- $verdict := $.enabled -}}
  {{- if hasKey ($rule.settings | default dict) "enabled" -}}
    {{- $verdict = include "lameduck.true" . | splitList " " | has (toString $rule.settings.enabled | trim | lower) -}}
  {{- end -}}
  {{- $rulesMatter = or $rulesMatter (ne $verdict $.enabled) -}}
  {{- $verdicts = append $verdicts (printf "[%s, %t]" (join " && " $tests | default "true") $verdict) -}}
{{- end -}}
[{{ .pod }}.?metadata.?annotations.orValue({})].all(annotations,
  {{- if .noMirror }}
  !("kubernetes.io/config.mirror" in annotations) &&
  {{- end }}
  !("lameduck.io/enabled" in annotations
    && annotations["lameduck.io/enabled"].trim().lowerAscii() in {{ include "lameduck.false" . | splitList " " | toJson }})
  {{- if or $rulesMatter (not .enabled) }}
  && (annotations.exists(key,
    key.startsWith("lameduck.io/") && key != "lameduck.io/status" && key != "lameduck.io/accept")
    {{- if $rulesMatter }}
    || [
      {{- range $verdicts }}
      {{ . }},
      {{- end }}
      [true, {{ .enabled }}]
    ].filter(rule, rule[0])[0][1]
    {{- end }})
  {{- end }})
{{- end }}
