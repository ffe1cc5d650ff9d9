{{- /*
An API server with the feature off drops an image volume and its mounts without a word, and a hook
that needs the toolbox is then lost. The version tells only that the feature is absent. So before
Helm changes anything, this Job mounts the toolbox as a pod would, and runs it.
*/ -}}
{{- $config := .Values.config | default dict -}}
{{- if and $config.toolboxImage (eq (toString $config.toolboxMode) "image-volume") -}}
{{- if semverCompare "<1.31.0-0" .Capabilities.KubeVersion.Version -}}
{{- fail (printf "config.toolboxMode is image-volume, but Kubernetes %s has no image volumes, so pods would lose their preStop hooks. Set config.toolboxMode to init-container." .Capabilities.KubeVersion.Version) -}}
{{- end -}}
{{- /* The deadline is for a node whose runtime has no image volumes: it never starts the container. */ -}}
{{ include "lameduck.check" (dict "root" . "name" "image-volume-check" "hook" "pre-install,pre-upgrade" "deadline" 180) }}
          command:
            - /bin/sh
            - -c
            - |
              if [ ! -d /.lameduck ]; then
                echo "config.toolboxMode is image-volume, but this API server drops image volumes," \
                  "so pods would lose their preStop hooks. Turn on the feature gate ImageVolume" \
                  "on the API server and on every kubelet, or set config.toolboxMode to init-container."
                exit 1
              fi
              if ! /.lameduck/bin/busybox sleep 0; then
                echo "config.toolboxMode is image-volume, but /bin/busybox does not run from the mounted" \
                  "config.toolboxImage, so pods would lose their preStop hooks. Name an image with a" \
                  "static BusyBox, such as busybox:musl, or set config.toolboxMode to init-container."
                exit 1
              fi
          volumeMounts:
            - {name: toolbox, mountPath: /.lameduck, readOnly: true}
      volumes:
        - name: toolbox
          image: {reference: {{ $config.toolboxImage | quote }}}
{{- end }}
