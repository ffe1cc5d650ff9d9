"""Images that have a shell, and images that have none."""

from webhook.programs.entries import ImageShell

_BITNAMI = (
    *("apache", "cassandra", "consul", "elasticsearch", "etcd", "kafka", "keycloak", "kong"),
    *("mariadb", "mariadb-galera", "mongodb", "mysql", "nginx", "opensearch", "pgpool"),
    *("postgresql", "postgresql-repmgr", "rabbitmq", "redis", "redis-cluster", "redis-sentinel"),
    *("scylladb", "solr", "tomcat", "valkey", "valkey-cluster", "valkey-sentinel", "vault"),
    *("wordpress", "zookeeper"),
)
_GOOGLE_SQL_PROXIES = (
    "gcr.io/cloud-sql-connectors/cloud-sql-proxy",
    "gcr.io/alloydb-connectors/alloydb-auth-proxy",
)
_DOTNET = ("mcr.microsoft.com/dotnet/aspnet", "mcr.microsoft.com/dotnet/runtime")
_OAUTH2_PROXY = ("quay.io/oauth2-proxy/oauth2-proxy",)

_FRONT_DOORS = (
    ImageShell("nginx", "nginx/docker-nginx: Dockerfile-*.template", ("nginx",)),
    ImageShell(
        "nginx",
        "nginx/docker-nginx-unprivileged: mainline/",
        (
            "nginxinc/nginx-unprivileged",
            "ghcr.io/nginx/nginx-unprivileged",
            "ghcr.io/nginxinc/nginx-unprivileged",
            "quay.io/nginx/nginx-unprivileged",
            "public.ecr.aws/nginx/nginx-unprivileged",
        ),
    ),
    ImageShell(
        "ingress-nginx",
        "kubernetes/ingress-nginx: rootfs/",
        (
            "registry.k8s.io/ingress-nginx/controller",
            "registry.k8s.io/ingress-nginx/controller-chroot",
            "k8s.gcr.io/ingress-nginx/controller",
        ),
    ),
    ImageShell(
        "NGINX Ingress Controller",
        "nginx/kubernetes-ingress: build/Dockerfile",
        ("nginx/nginx-ingress",),
    ),
    ImageShell("OpenResty", "openresty/docker-openresty: */Dockerfile", ("openresty/openresty",)),
    ImageShell("Apache httpd", "docker-library/httpd: 2.4/", ("httpd",)),
    ImageShell("HAProxy", "docker-library/haproxy: */Dockerfile", ("haproxy",)),
    ImageShell(
        "HAProxy",
        "haproxytech/haproxy-docker-alpine and -debian and -ubuntu: */Dockerfile",
        ("haproxytech/haproxy-alpine", "haproxytech/haproxy-debian", "haproxytech/haproxy-ubuntu"),
    ),
    ImageShell(
        "HAProxy Ingress Controller",
        "haproxytech/kubernetes-ingress: build/Dockerfile",
        ("haproxytech/kubernetes-ingress",),
    ),
    ImageShell(
        "HAProxy Ingress",
        "jcmoraisjr/haproxy-ingress: rootfs/Dockerfile",
        ("quay.io/jcmoraisjr/haproxy-ingress", "jcmoraisjr/haproxy-ingress"),
    ),
    ImageShell("Varnish", "varnish/docker-varnish: */Dockerfile", ("varnish",)),
    ImageShell(
        "Varnish",
        "IBM/varnish-operator: Dockerfile.varnishd, Dockerfile.controller, Dockerfile.exporter",
        ("ibmcom/varnish", "ibmcom/varnish-controller", "ibmcom/varnish-metrics-exporter"),
    ),
    ImageShell(
        "kube-httpcache",
        "mittwald/kube-httpcache: build/package/docker/",
        ("quay.io/mittwald/kube-httpcache",),
    ),
    ImageShell("Caddy", "caddyserver/caddy-docker: */alpine/Dockerfile", ("caddy",)),
    # Version 1 and the candidates for 2.0.0 were built from scratch, but for their Alpine tags.
    ImageShell(
        "Traefik",
        "traefik/traefik-library-image: tmpl/",
        ("traefik", "ghcr.io/traefik/traefik"),
        tags=r"latest|v?(?!2\.0\.0-)[2-9](\..*)?|.*alpine",
    ),
    ImageShell("Kong", "Kong/docker-kong: ubuntu/Dockerfile", ("kong",)),
    ImageShell(
        "Kong",
        "Kong/docker-kong: Dockerfile.deb, Dockerfile.rpm",
        ("kong/kong", "kong/kong-gateway"),
        tags=r"(latest|[\d.]+)(-(alpine|debian|rhel|ubuntu))?",
    ),
    ImageShell("APISIX", "apache/apisix-docker: debian/, ubuntu/, redhat/", ("apache/apisix",)),
    ImageShell(
        "Envoy",
        "envoyproxy/envoy: distribution/docker/Dockerfile-envoy",
        ("envoyproxy/envoy",),
        tags=r"((contrib|debug|tools)-)*(dev|v[\d.]+(-latest)?)",
    ),
    ImageShell(
        "OAuth2 Proxy", "oauth2-proxy/oauth2-proxy: Makefile", _OAUTH2_PROXY, tags=".*-alpine"
    ),
    ImageShell(
        "Google's SQL proxies",
        "GoogleCloudPlatform/cloud-sql-proxy and alloydb-auth-proxy: Dockerfile.alpine",
        _GOOGLE_SQL_PROXIES,
        tags=".*-(alpine|bookworm)",
    ),
)

_STORES_AND_APPS = (
    ImageShell("Solr", "apache/solr-docker: */Dockerfile", ("solr",)),
    ImageShell("Redis", "redis/docker-library-redis: */Dockerfile", ("redis",)),
    ImageShell("Valkey", "valkey-io/valkey-container: */Dockerfile", ("valkey/valkey",)),
    ImageShell("Memcached", "docker-library/memcached: 1/", ("memcached",)),
    ImageShell("RabbitMQ", "docker-library/rabbitmq: */Dockerfile", ("rabbitmq",)),
    ImageShell("NATS", "nats-io/nats-docker: */alpine*/Dockerfile", ("nats",), tags=".*alpine.*"),
    ImageShell("EMQX", "emqx/emqx-docker: */Dockerfile", ("emqx",)),
    ImageShell("PostgreSQL", "docker-library/postgres: */Dockerfile", ("postgres",)),
    ImageShell("PgBouncer", "edoburu/docker-pgbouncer: Dockerfile", ("edoburu/pgbouncer",)),
    ImageShell("MySQL", "docker-library/mysql: */Dockerfile.oracle", ("mysql",)),
    ImageShell("MariaDB", "MariaDB/mariadb-docker: */Dockerfile", ("mariadb",)),
    ImageShell("MongoDB", "docker-library/mongo: */Dockerfile", ("mongo",)),
    ImageShell("Cassandra", "docker-library/cassandra: */Dockerfile", ("cassandra",)),
    ImageShell("ZooKeeper", "31z4/zookeeper-docker: */Dockerfile", ("zookeeper",)),
    ImageShell(
        "Elastic Stack",
        "elastic/dockerfiles: elasticsearch/, kibana/, logstash/",
        (
            "docker.elastic.co/elasticsearch/elasticsearch",
            "docker.elastic.co/kibana/kibana",
            "docker.elastic.co/logstash/logstash",
            "elasticsearch",
            "kibana",
            "logstash",
        ),
    ),
    ImageShell(
        "OpenSearch",
        "opensearch-project/opensearch-build: docker/release/dockerfiles/",
        ("opensearchproject/opensearch",),
    ),
    ImageShell("Vault", "hashicorp/vault: Dockerfile", ("hashicorp/vault",)),
    ImageShell(
        "OpenBao", "openbao/openbao: Dockerfile", ("quay.io/openbao/openbao", "openbao/openbao")
    ),
    ImageShell("Consul", "hashicorp/docker-consul: 0.X/Dockerfile", ("consul",)),
    ImageShell("Consul", "hashicorp/consul: Dockerfile", ("hashicorp/consul",)),
    ImageShell(
        "Keycloak",
        "keycloak/keycloak: quarkus/container/Dockerfile",
        ("quay.io/keycloak/keycloak",),
    ),
    ImageShell(
        "Prometheus",
        "prometheus/prometheus: Dockerfile",
        ("quay.io/prometheus/prometheus", "prom/prometheus"),
        tags=r"v[\d.]+",
    ),
    ImageShell("WordPress", "docker-library/wordpress: */Dockerfile", ("wordpress",)),
    ImageShell("Drupal", "docker-library/drupal: */Dockerfile", ("drupal",)),
    ImageShell("Nextcloud", "nextcloud/docker: */Dockerfile", ("nextcloud",)),
    # Not all of Bitnami's: its NATS, for one, is built from scratch under the same kind of tag.
    ImageShell(
        "Bitnami",
        "bitnami/charts: bitnami/*/templates/, which run bash in these images",
        tuple(f"{owner}/{name}" for owner in ("bitnami", "bitnamilegacy") for name in _BITNAMI),
        tags=r".*-debian-\d+(-r\d+)?|\d[\d.]*",
    ),
)

_RUNTIMES = (
    ImageShell("Tomcat", "docker-library/tomcat: */Dockerfile", ("tomcat",)),
    ImageShell("Temurin", "adoptium/containers: */Dockerfile", ("eclipse-temurin",)),
    ImageShell("Corretto", "corretto/corretto-docker: */Dockerfile", ("amazoncorretto",)),
    ImageShell(
        ".NET",
        "dotnet/dotnet-docker: src/",
        _DOTNET,
        tags=r"[\d.]+(-(alpine[\d.]*|bookworm-slim|jammy|noble))?",
    ),
    ImageShell("Go", "docker-library/golang: */Dockerfile", ("golang",)),
    ImageShell("PHP", "docker-library/php: */Dockerfile", ("php",)),
    ImageShell("Python", "docker-library/python: */Dockerfile", ("python",)),
    ImageShell("Ruby", "docker-library/ruby: */Dockerfile", ("ruby",)),
    ImageShell("Node.js", "nodejs/docker-node: */Dockerfile", ("node",)),
    ImageShell(
        "Linux",
        "docker-library/docs: alpine/, busybox/, debian/, ubuntu/",
        ("alpine", "busybox", "debian", "ubuntu"),
    ),
)

_NO_SHELL = (
    ImageShell(
        "distroless",
        "GoogleContainerTools/distroless: README.md",
        ("gcr.io/distroless/*",),
        present=False,
        tags="(?!.*debug).*",
    ),
    # Some builds of these hold dash, though no sleep.
    ImageShell(
        "distroless",
        "GoogleContainerTools/distroless: experimental/python3/BUILD, as of September 2024",
        tuple(f"gcr.io/distroless/python3{end}" for end in ("", "-debian11", "-debian12")),
        present=None,
    ),
    ImageShell(
        ".NET",
        "dotnet/dotnet-docker: documentation/distroless.md",
        _DOTNET,
        present=False,
        tags=".*-(chiseled|distroless)(-.*)?",
    ),
    ImageShell(
        "NATS",
        "nats-io/nats-docker: */scratch/Dockerfile",
        ("nats",),
        present=False,
        tags=r"latest|linux|scratch|[\d.]+(-linux|-scratch)?",
    ),
    ImageShell(
        "Envoy",
        "envoyproxy/envoy: distribution/docker/Dockerfile-envoy",
        ("envoyproxy/envoy",),
        present=False,
        tags="(contrib-)?distroless-.*",
    ),
    ImageShell(
        "Envoy Gateway",
        "envoyproxy/gateway: tools/docker/envoy-gateway/Dockerfile",
        ("envoyproxy/gateway",),
        present=False,
    ),
    ImageShell(
        "Contour",
        "projectcontour/contour: Dockerfile",
        ("ghcr.io/projectcontour/contour",),
        present=False,
    ),
    ImageShell(
        "OAuth2 Proxy",
        "oauth2-proxy/oauth2-proxy: CHANGELOG.md, under 7.6.0",
        _OAUTH2_PROXY,
        present=False,
        tags=r"latest|v7\.([6-9]|\d\d)\.\d+",
    ),
    ImageShell(
        "Google's SQL proxies",
        "GoogleCloudPlatform/cloud-sql-proxy and alloydb-auth-proxy: Dockerfile",
        _GOOGLE_SQL_PROXIES,
        present=False,
        tags=r"latest|[\d.]+",
    ),
    ImageShell(
        "CoreDNS",
        "coredns/coredns: Dockerfile",
        ("coredns/coredns", "registry.k8s.io/coredns/coredns"),
        present=False,
    ),
    ImageShell(
        "OpenTelemetry Collector",
        "open-telemetry/opentelemetry-collector-releases: distributions/*/Dockerfile",
        tuple(f"otel/opentelemetry-collector{end}" for end in ("", "-contrib", "-k8s")),
        present=False,
    ),
    ImageShell(
        "Fluent Bit",
        "fluent/fluent-bit-docs: installation/downloads/docker.md",
        ("fluent/fluent-bit", "cr.fluentbit.io/fluent/fluent-bit"),
        present=False,
        tags=r"latest|[2-9][\d.]*",
    ),
)

ENTRIES = (*_FRONT_DOORS, *_STORES_AND_APPS, *_RUNTIMES, *_NO_SHELL)
