# Rendered from deploy/chart by 'make manifests'. Change the chart, not this file.
---
# Source: lameduck/templates/resourcequota.yaml
# Outside kube-system, GKE admits a pod of a system priority only if a quota covers it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: lameduck
  namespace: "lameduck"
  labels:
    app.kubernetes.io/name: lameduck
    app.kubernetes.io/instance: "lameduck"
    app.kubernetes.io/version: "0.2.0"
spec:
  hard: {pods: 1k}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
---
# Source: lameduck/templates/poddisruptionbudget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lameduck
  namespace: "lameduck"
  labels:
    app.kubernetes.io/name: lameduck
    app.kubernetes.io/instance: "lameduck"
    app.kubernetes.io/version: "0.2.0"
spec:
  maxUnavailable: 1
  # A replica that cannot start must not hold up a node drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: lameduck
      app.kubernetes.io/instance: "lameduck"
---
# Source: lameduck/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lameduck
  namespace: "lameduck"
  labels:
    app.kubernetes.io/name: lameduck
    app.kubernetes.io/instance: "lameduck"
    app.kubernetes.io/version: "0.2.0"
---
# Source: lameduck/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lameduck
  labels:
    app.kubernetes.io/name: lameduck
    app.kubernetes.io/instance: "lameduck"
    app.kubernetes.io/version: "0.2.0"
rules:
  # With validation off, reading is how a replica learns that there is no such configuration.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [lameduck]
    verbs: [get, patch]
---
# Source: lameduck/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lameduck
  labels:
    app.kubernetes.io/name: lameduck
    app.kubernetes.io/instance: "lameduck"
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lameduck}
subjects:
  - {kind: ServiceAccount, name: lameduck, namespace: "lameduck"}
---
# Source: lameduck/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lameduck
  namespace: "lameduck"
  labels:
    app.kubernetes.io/name: lameduck
    app.kubernetes.io/instance: "lameduck"
    app.kubernetes.io/version: "0.2.0"
rules:
  # The Secret is created by server-side apply, the one kind of create that a name can limit.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [lameduck-tls]
    verbs: [get, create, patch]
---
# Source: lameduck/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lameduck
  namespace: "lameduck"
  labels:
    app.kubernetes.io/name: lameduck
    app.kubernetes.io/instance: "lameduck"
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lameduck}
subjects:
  - {kind: ServiceAccount, name: lameduck, namespace: "lameduck"}
---
# Source: lameduck/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: lameduck
  namespace: "lameduck"
  labels:
    app.kubernetes.io/name: lameduck
    app.kubernetes.io/instance: "lameduck"
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    app.kubernetes.io/name: lameduck
    app.kubernetes.io/instance: "lameduck"
  ports:
    - {name: https, port: 443, targetPort: https, protocol: TCP}
    - {name: metrics, port: 8080, targetPort: health, protocol: TCP}
---
# Source: lameduck/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lameduck
  namespace: "lameduck"
  labels:
    app.kubernetes.io/name: lameduck
    app.kubernetes.io/instance: "lameduck"
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: lameduck
      app.kubernetes.io/instance: "lameduck"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: lameduck
        app.kubernetes.io/name: lameduck
        app.kubernetes.io/version: 0.2.0
      annotations:
        config.yaml: '{}'
    spec:
      serviceAccountName: lameduck
      automountServiceAccountToken: true
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: lameduck
              app.kubernetes.io/instance: "lameduck"
      containers:
        - name: lameduck
          image: "lameduck:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --config=/etc/lameduck/config/config.yaml
            - --port=8443
            - --health-port=8080
            - --drain-seconds=10
            - --cert-secret=lameduck-tls
            - --service=lameduck
            - --webhook-configuration=lameduck
          ports:
            - {name: https, containerPort: 8443, protocol: TCP}
            - {name: health, containerPort: 8080, protocol: TCP}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: config, mountPath: /etc/lameduck/config, readOnly: true}
      volumes:
        - name: config
          downwardAPI:
            items:
              - path: config.yaml
                fieldRef: {apiVersion: v1, fieldPath: "metadata.annotations['config.yaml']"}
---
# Source: lameduck/templates/mutatingwebhookconfiguration.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: lameduck
  labels:
    app.kubernetes.io/name: lameduck
    app.kubernetes.io/instance: "lameduck"
    app.kubernetes.io/version: "0.2.0"
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - name: pods.mutate.lameduck.io
    failurePolicy: Ignore
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: opted-in
        expression: |-
          [object.?metadata.?annotations.orValue({})].all(annotations,
            !("kubernetes.io/config.mirror" in annotations) &&
            !("lameduck.io/enabled" in annotations
              && annotations["lameduck.io/enabled"].trim().lowerAscii() in ["false","no","off","0"])
            && (annotations.exists(key,
              key.startsWith("lameduck.io/") && key != "lameduck.io/status" && key != "lameduck.io/accept")))
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: lameduck
        namespace: "lameduck"
        path: /mutate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","lameduck"]
        - key: lameduck.io/enabled
          operator: NotIn
          values: [
            "true", "truE", "trUe", "trUE", "tRue", "tRuE", "tRUe", "tRUE",
            "True", "TruE", "TrUe", "TrUE", "TRue", "TRuE", "TRUe", "TRUE",
            "yes", "yeS", "yEs", "yES", "Yes", "YeS", "YEs", "YES",
            "on", "oN", "On", "ON",
            "1",
            "false", "falsE", "falSe", "falSE", "faLse", "faLsE", "faLSe", "faLSE",
            "fAlse", "fAlsE", "fAlSe", "fAlSE", "fALse", "fALsE", "fALSe", "fALSE",
            "False", "FalsE", "FalSe", "FalSE", "FaLse", "FaLsE", "FaLSe", "FaLSE",
            "FAlse", "FAlsE", "FAlSe", "FAlSE", "FALse", "FALsE", "FALSe", "FALSE",
            "no", "nO", "No", "NO",
            "off", "ofF", "oFf", "oFF", "Off", "OfF", "OFf", "OFF",
            "0",
            ]
  - name: namespaces.mutate.lameduck.io
    failurePolicy: Ignore
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: opted-in
        expression: |-
          [object.?metadata.?annotations.orValue({})].all(annotations,
            !("kubernetes.io/config.mirror" in annotations) &&
            !("lameduck.io/enabled" in annotations
              && annotations["lameduck.io/enabled"].trim().lowerAscii() in ["false","no","off","0"]))
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: lameduck
        namespace: "lameduck"
        path: /mutate/namespace
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","lameduck"]
        - key: lameduck.io/enabled
          operator: In
          values: [
            "true", "truE", "trUe", "trUE", "tRue", "tRuE", "tRUe", "tRUE",
            "True", "TruE", "TrUe", "TrUE", "TRue", "TRuE", "TRUe", "TRUE",
            "yes", "yeS", "yEs", "yES", "Yes", "YeS", "YEs", "YES",
            "on", "oN", "On", "ON",
            "1",
            ]
  # Sees only the pod of the Job that `helm install` waits for, and changes nothing.
  - name: install-check.lameduck.io
    failurePolicy: Fail
    timeoutSeconds: 5
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: "lameduck"}
    objectSelector:
      matchLabels: {app.kubernetes.io/name: lameduck-install-check}
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: lameduck
        namespace: "lameduck"
        path: /mutate
        port: 443
---
# Source: lameduck/templates/validatingwebhookconfiguration.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: lameduck
  labels:
    app.kubernetes.io/name: lameduck
    app.kubernetes.io/instance: "lameduck"
    app.kubernetes.io/version: "0.2.0"
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - name: pods.validate.lameduck.io
    failurePolicy: Ignore
    timeoutSeconds: 2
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
            [pod.?metadata.?annotations.orValue({})].all(annotations,
              !("lameduck.io/enabled" in annotations
                && annotations["lameduck.io/enabled"].trim().lowerAscii() in ["false","no","off","0"])
              && (annotations.exists(key,
                key.startsWith("lameduck.io/") && key != "lameduck.io/status" && key != "lameduck.io/accept")))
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
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: lameduck
        namespace: "lameduck"
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","lameduck"]
        - key: lameduck.io/enabled
          operator: NotIn
          values: [
            "true", "truE", "trUe", "trUE", "tRue", "tRuE", "tRUe", "tRUE",
            "True", "TruE", "TrUe", "TrUE", "TRue", "TRuE", "TRUe", "TRUE",
            "yes", "yeS", "yEs", "yES", "Yes", "YeS", "YEs", "YES",
            "on", "oN", "On", "ON",
            "1",
            "false", "falsE", "falSe", "falSE", "faLse", "faLsE", "faLSe", "faLSE",
            "fAlse", "fAlsE", "fAlSe", "fAlSE", "fALse", "fALsE", "fALSe", "fALSE",
            "False", "FalsE", "FalSe", "FalSE", "FaLse", "FaLsE", "FaLSe", "FaLSE",
            "FAlse", "FAlsE", "FAlSe", "FAlSE", "FALse", "FALsE", "FALSe", "FALSE",
            "no", "nO", "No", "NO",
            "off", "ofF", "oFf", "oFF", "Off", "OfF", "OFf", "OFF",
            "0",
            ]
  - name: namespaces.validate.lameduck.io
    failurePolicy: Ignore
    timeoutSeconds: 2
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
            [pod.?metadata.?annotations.orValue({})].all(annotations,
              !("lameduck.io/enabled" in annotations
                && annotations["lameduck.io/enabled"].trim().lowerAscii() in ["false","no","off","0"]))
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
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: lameduck
        namespace: "lameduck"
        path: /validate/namespace
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","lameduck"]
        - key: lameduck.io/enabled
          operator: In
          values: [
            "true", "truE", "trUe", "trUE", "tRue", "tRuE", "tRUe", "tRUE",
            "True", "TruE", "TrUe", "TrUE", "TRue", "TRuE", "TRUe", "TRUE",
            "yes", "yeS", "yEs", "yES", "Yes", "YeS", "YEs", "YES",
            "on", "oN", "On", "ON",
            "1",
            ]
  # New pods, as they will be stored: those that missed their patch, and those that a later webhook
  # or the API server could harm in a way that /mutate never sees.
  - name: managed.pods.validate.lameduck.io
    failurePolicy: Ignore
    timeoutSeconds: 2
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: lameduck.io/managed, operator: In, values: ["true"]}
        - {key: lameduck.io/validate, operator: In, values: ["true"]}
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: lameduck
        namespace: "lameduck"
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","lameduck"]
        - key: lameduck.io/enabled
          operator: NotIn
          values: [
            "true", "truE", "trUe", "trUE", "tRue", "tRuE", "tRUe", "tRUE",
            "True", "TruE", "TrUe", "TrUE", "TRue", "TRuE", "TRUe", "TRUE",
            "yes", "yeS", "yEs", "yES", "Yes", "YeS", "YEs", "YES",
            "on", "oN", "On", "ON",
            "1",
            "false", "falsE", "falSe", "falSE", "faLse", "faLsE", "faLSe", "faLSE",
            "fAlse", "fAlsE", "fAlSe", "fAlSE", "fALse", "fALsE", "fALSe", "fALSE",
            "False", "FalsE", "FalSe", "FalSE", "FaLse", "FaLsE", "FaLSe", "FaLSE",
            "FAlse", "FAlsE", "FAlSe", "FAlSE", "FALse", "FALsE", "FALSe", "FALSE",
            "no", "nO", "No", "NO",
            "off", "ofF", "oFf", "oFF", "Off", "OfF", "OFf", "OFF",
            "0",
            ]
  - name: unmanaged.pods.validate.lameduck.io
    failurePolicy: Ignore
    timeoutSeconds: 2
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: lameduck.io/managed, operator: NotIn, values: ["true"]}
    matchConditions:
      - name: opted-in
        expression: |-
          [object.?metadata.?annotations.orValue({})].all(annotations,
            !("lameduck.io/enabled" in annotations
              && annotations["lameduck.io/enabled"].trim().lowerAscii() in ["false","no","off","0"])
            && (annotations.exists(key,
              key.startsWith("lameduck.io/") && key != "lameduck.io/status" && key != "lameduck.io/accept")))
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: lameduck
        namespace: "lameduck"
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","lameduck"]
        - key: lameduck.io/enabled
          operator: NotIn
          values: [
            "true", "truE", "trUe", "trUE", "tRue", "tRuE", "tRUe", "tRUE",
            "True", "TruE", "TrUe", "TrUE", "TRue", "TRuE", "TRUe", "TRUE",
            "yes", "yeS", "yEs", "yES", "Yes", "YeS", "YEs", "YES",
            "on", "oN", "On", "ON",
            "1",
            "false", "falsE", "falSe", "falSE", "faLse", "faLsE", "faLSe", "faLSE",
            "fAlse", "fAlsE", "fAlSe", "fAlSE", "fALse", "fALsE", "fALSe", "fALSE",
            "False", "FalsE", "FalSe", "FalSE", "FaLse", "FaLsE", "FaLSe", "FaLSE",
            "FAlse", "FAlsE", "FAlSe", "FAlSE", "FALse", "FALsE", "FALSe", "FALSE",
            "no", "nO", "No", "NO",
            "off", "ofF", "oFf", "oFF", "Off", "OfF", "OFf", "OFF",
            "0",
            ]
  - name: managed.namespaces.validate.lameduck.io
    failurePolicy: Ignore
    timeoutSeconds: 2
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: lameduck.io/managed, operator: In, values: ["true"]}
        - {key: lameduck.io/validate, operator: In, values: ["true"]}
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: lameduck
        namespace: "lameduck"
        path: /validate/namespace
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","lameduck"]
        - key: lameduck.io/enabled
          operator: In
          values: [
            "true", "truE", "trUe", "trUE", "tRue", "tRuE", "tRUe", "tRUE",
            "True", "TruE", "TrUe", "TrUE", "TRue", "TRuE", "TRUe", "TRUE",
            "yes", "yeS", "yEs", "yES", "Yes", "YeS", "YEs", "YES",
            "on", "oN", "On", "ON",
            "1",
            ]
  - name: unmanaged.namespaces.validate.lameduck.io
    failurePolicy: Ignore
    timeoutSeconds: 2
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: lameduck.io/managed, operator: NotIn, values: ["true"]}
    matchConditions:
      - name: opted-in
        expression: |-
          [object.?metadata.?annotations.orValue({})].all(annotations,
            !("lameduck.io/enabled" in annotations
              && annotations["lameduck.io/enabled"].trim().lowerAscii() in ["false","no","off","0"]))
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: lameduck
        namespace: "lameduck"
        path: /validate/namespace
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","lameduck"]
        - key: lameduck.io/enabled
          operator: In
          values: [
            "true", "truE", "trUe", "trUE", "tRue", "tRuE", "tRUe", "tRUE",
            "True", "TruE", "TrUe", "TrUE", "TRue", "TRuE", "TRUe", "TRUE",
            "yes", "yeS", "yEs", "yES", "Yes", "YeS", "YEs", "YES",
            "on", "oN", "On", "ON",
            "1",
            ]
