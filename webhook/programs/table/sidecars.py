"""Containers that run beside an app."""

from webhook.programs.entries import Role, Sidecar

_PROXIES = (
    Sidecar(
        "Istio",
        "istio/istio: manifests/charts/istio-control/istio-discovery/files/injection-template.yaml",
        Role.PROXY,
        mesh=True,
        names=("istio-proxy",),
        hooks=("pilot-agent",),
    ),
    Sidecar(
        "Linkerd",
        "linkerd/linkerd2: charts/partials/templates/_proxy.tpl",
        Role.PROXY,
        mesh=True,
        names=("linkerd-proxy",),
    ),
    Sidecar(
        "Kuma",
        "kumahq/kuma: pkg/plugins/runtime/k8s/util/names.go",
        Role.PROXY,
        mesh=True,
        names=("kuma-sidecar",),
    ),
    Sidecar(
        "Consul",
        "hashicorp/consul-k8s: control-plane/connect-inject/",
        Role.PROXY,
        mesh=True,
        names=("consul-dataplane", "consul-dataplane-*", "envoy-sidecar"),
    ),
    Sidecar(
        "App Mesh",
        "aws/aws-app-mesh-controller-for-k8s: pkg/inject/config.go",
        Role.PROXY,
        mesh=True,
        images=("aws-appmesh-envoy",),
    ),
    Sidecar(
        "Cloud SQL Auth Proxy",
        "GoogleCloudPlatform/cloud-sql-proxy: examples/k8s-sidecar/, migration-guide.md",
        Role.PROXY,
        names=("cloud-sql-proxy", "cloudsql-proxy"),
        images=("cloud-sql-proxy", "gce-proxy"),
    ),
    Sidecar(
        "AlloyDB Auth Proxy",
        "GoogleCloudPlatform/alloydb-auth-proxy: examples/k8s-sidecar/",
        Role.PROXY,
        names=("alloydb-auth-proxy",),
        images=("alloydb-auth-proxy",),
    ),
    # The app's requests come in through it.
    Sidecar(
        "OAuth2 Proxy", "oauth2-proxy/oauth2-proxy: README.md", Role.PROXY, images=("oauth2-proxy",)
    ),
    Sidecar(
        "JFrog router", "jfrog/charts: stable/artifactory/", Role.PROXY, images=("jfrog/router",)
    ),
    # The app's last traces go out through it.
    Sidecar(
        "OpenTelemetry Collector",
        "open-telemetry/opentelemetry-operator: internal/naming/main.go",
        Role.PROXY,
        names=("otc-container",),
    ),
)

_HELPERS = (
    Sidecar("Dapr", "dapr/dapr: pkg/injector/consts/consts.go", Role.HELPER, names=("daprd",)),
    Sidecar(
        "Knative",
        "knative/serving: pkg/reconciler/revision/resources/constants.go",
        Role.HELPER,
        names=("queue-proxy",),
    ),
    Sidecar(
        "Vault Agent",
        "hashicorp/vault-k8s: agent-inject/agent/container_sidecar.go",
        Role.HELPER,
        names=("vault-agent",),
    ),
    Sidecar(
        "Kong Ingress Controller",
        "Kong/charts: charts/kong/values.yaml",
        Role.HELPER,
        names=("kong-ingress-controller",),
        images=("kubernetes-ingress-controller", "kong-ingress-controller"),
    ),
    Sidecar(
        "Varnish operator",
        "IBM/varnish-operator: api/v1alpha1/varnishcluster_types.go",
        Role.HELPER,
        names=("varnish-controller",),
        images=("varnish-controller", "varnish-metrics-exporter"),
    ),
    Sidecar(
        "JFrog observability",
        "jfrog/charts: stable/artifactory/",
        Role.HELPER,
        images=("jfrog/observability",),
    ),
    Sidecar(
        "CSI sidecar",
        "kubernetes-csi/csi-driver-nfs and kubernetes-sigs/azuredisk-csi-driver: charts/",
        Role.HELPER,
        images=(
            *("csi-attacher", "csi-node-driver-registrar", "csi-provisioner", "csi-resizer"),
            *("csi-snapshotter", "livenessprobe"),
        ),
    ),
    Sidecar(
        "Thanos",
        "prometheus-operator/prometheus-operator: pkg/prometheus/server/statefulset.go",
        Role.HELPER,
        names=("thanos-sidecar",),
    ),
    Sidecar(
        "kube-rbac-proxy",  # it guards the metrics port, not the app's own
        "prometheus-community/helm-charts: charts/prometheus-node-exporter/",
        Role.HELPER,
        images=("kube-rbac-proxy",),
    ),
    Sidecar(
        "config reloader",
        "prometheus-community/helm-charts: charts/prometheus/, charts/prometheus-snmp-exporter/",
        Role.HELPER,
        names=("config-reloader", "configmap-reload"),
        images=("prometheus-config-reloader", "configmap-reload"),
    ),
    Sidecar(
        "config reloader", "kiwigrid/k8s-sidecar: README.md", Role.HELPER, images=("k8s-sidecar",)
    ),
    Sidecar(
        "config reloader",
        "nats-io/k8s: helm/charts/nats/values.yaml",
        Role.HELPER,
        names=("reloader",),
        images=("nats-server-config-reloader",),
    ),
    Sidecar(
        "metrics exporter",
        "prometheus-community/helm-charts: charts/*-exporter/values.yaml",
        Role.HELPER,
        images=(
            *("memcached-exporter", "mongodb_exporter", "mysqld-exporter"),
            *("nginx-prometheus-exporter", "pgbouncer-exporter", "postgres-exporter"),
            *("prometheus-nats-exporter", "rabbitmq-exporter", "redis_exporter", "statsd-exporter"),
        ),
    ),
    Sidecar(
        "metrics exporter",
        "bitnami/charts: bitnami/*/values.yaml",
        Role.HELPER,
        names=("jmx-exporter",),
        images=(
            *("apache-exporter", "cassandra-exporter", "consul-exporter", "jmx-exporter"),
            *("mongodb-exporter", "nats-exporter", "nginx-exporter", "redis-exporter"),
        ),
    ),
    Sidecar(
        "metrics exporter",
        "IBM/varnish-operator: api/v1alpha1/varnishcluster_types.go",
        Role.HELPER,
        names=("metrics-exporter",),
    ),
)

ENTRIES = (*_PROXIES, *_HELPERS)
