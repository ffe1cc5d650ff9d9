{{- /*
A ready replica is not yet one that the API server can call: its node's proxy may lag, or a firewall
be in the way, and pods would then start without their delay. Only the API server can tell. So this
Job's pod is admitted by a webhook that fails closed, and Helm waits while Kubernetes tries it again.
*/ -}}
{{- $certificates := .Values.certificates -}}
{{- $trusted := or (ne $certificates.mode "files") $certificates.files.caBundle -}}
{{- if and .Values.installCheck .Values.replicas $trusted -}}
{{ include "lameduck.check" (dict "root" . "name" "install-check" "hook" "post-install" "deadline" 900) }}
          args: [--version]
{{- end }}
