{{- /*
`helm upgrade --reuse-values` puts an older chart's values.yaml in the place of this one's, so new
keys are missing and old defaults stay. Helm renders this folder first, before anything trips on them.
*/ -}}
{{- if not (hasKey .Values "installCheck") -}}
{{- fail "These are the values of an older chart. Upgrade with --reset-then-reuse-values in place of --reuse-values." -}}
{{- end -}}
{{- if and (kindIs "float64" .Values.image.tag) (gt .Values.image.tag 9e15) -}}
{{- fail "image.tag was read as a number that is too long to keep its digits. Put it in quotes." -}}
{{- end -}}
