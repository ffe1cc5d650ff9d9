"""Options that set how long an app or its mesh drains after its stop signal."""

from webhook.programs.entries import DrainPhase, OwnDrain

_JAVA_FLAG_LISTS = ("JAVA_OPTS", "JAVA_OPTS_APPEND", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS")

ENTRIES = (
    OwnDrain(
        "Traefik",
        "traefik/traefik: docs/content/reference/install-configuration/configuration-options.md",
        (
            DrainPhase(
                (
                    "*.transport.lifeCycle.requestAcceptGraceTimeout",
                    "*_TRANSPORT_LIFECYCLE_REQUESTACCEPTGRACETIMEOUT",
                ),
                accepts=True,
            ),
            DrainPhase(
                ("*.transport.lifeCycle.graceTimeOut", "*_TRANSPORT_LIFECYCLE_GRACETIMEOUT"),
                default=10,
            ),
        ),
    ),
    OwnDrain(
        "Skipper",
        "zalando/skipper: config/config.go",
        (DrainPhase(("-wait-for-healthcheck-interval",), default=45, accepts=True),),
        names=("skipper", "skipper-internal"),
    ),
    OwnDrain(
        "ingress-nginx",
        "kubernetes/ingress-nginx: pkg/flags/flags.go",
        (DrainPhase(("--shutdown-grace-period",), accepts=True),),
        names=("nginx-ingress-controller",),
    ),
    OwnDrain(
        "Spring Boot",
        "spring-projects/spring-boot: LifecycleProperties.java",
        (
            DrainPhase(
                (
                    "SPRING_LIFECYCLE_TIMEOUT_PER_SHUTDOWN_PHASE",
                    "SPRING_LIFECYCLE_TIMEOUTPERSHUTDOWNPHASE",
                    "spring.lifecycle.timeout-per-shutdown-phase",
                    "--spring.lifecycle.timeout-per-shutdown-phase",
                    "-Dspring.lifecycle.timeout-per-shutdown-phase",
                )
            ),
        ),
        unit=1,
        flag_lists=_JAVA_FLAG_LISTS,
    ),
    OwnDrain(
        "Quarkus",
        "quarkusio/quarkus: ShutdownConfig.java",
        (
            DrainPhase(
                ("QUARKUS_SHUTDOWN_DELAY", "-Dquarkus.shutdown.delay"),
                accepts=True,
                switches=("QUARKUS_SHUTDOWN_DELAY_ENABLED", "-Dquarkus.shutdown.delay-enabled"),
            ),
            DrainPhase(("QUARKUS_SHUTDOWN_TIMEOUT", "-Dquarkus.shutdown.timeout")),
        ),
        flag_lists=_JAVA_FLAG_LISTS,
    ),
    OwnDrain(
        "Keycloak",
        "keycloak/keycloak: quarkus/config-api/, the shutdown options",
        (
            DrainPhase(("KC_SHUTDOWN_DELAY",), accepts=True),  # its default of 1 s saves nothing
            DrainPhase(("KC_SHUTDOWN_TIMEOUT",), default=10),
        ),
    ),
    OwnDrain(
        "vLLM",
        "vllm-project/vllm: vllm/engine/arg_utils.py",
        (DrainPhase(("--shutdown-timeout",)),),
        names=("vllm", "vllm-openai"),
    ),
    OwnDrain(
        "Sidekiq",
        "sidekiq/sidekiq: lib/sidekiq/cli.rb",
        (DrainPhase(("-t", "--timeout")),),
        names=("sidekiq",),
    ),
    OwnDrain(
        "gunicorn",
        "benoitc/gunicorn: gunicorn/config.py",
        (DrainPhase(("--graceful-timeout",)),),
        flag_lists=("GUNICORN_CMD_ARGS",),
    ),
    OwnDrain(
        "uvicorn",
        "encode/uvicorn: uvicorn/main.py",
        (DrainPhase(("--timeout-graceful-shutdown", "UVICORN_TIMEOUT_GRACEFUL_SHUTDOWN")),),
    ),
    OwnDrain(
        "Google's SQL proxies",
        "GoogleCloudPlatform/cloud-sql-proxy and alloydb-auth-proxy: cmd/root.go",
        (
            DrainPhase(("--min-sigterm-delay", "CSQL_PROXY_MIN_SIGTERM_DELAY"), accepts=True),
            DrainPhase(("--max-sigterm-delay", "CSQL_PROXY_MAX_SIGTERM_DELAY", "-term_timeout")),
        ),
    ),
    OwnDrain(
        "Dapr",
        "dapr/dapr: cmd/daprd/options/options.go",
        (
            DrainPhase(("--dapr-block-shutdown-duration",)),
            DrainPhase(("--dapr-graceful-shutdown-seconds",), default=5),
        ),
    ),
    OwnDrain(
        "Istio",
        "istio/api: mesh/v1alpha1/proxy.proto",
        (DrainPhase(("proxy.istio.io/config", "PROXY_CONFIG")),),
        field="terminationDrainDuration",
    ),
    OwnDrain(
        "Consul",
        "hashicorp/consul-k8s: control-plane/connect-inject/",
        (
            DrainPhase(
                (
                    "-shutdown-grace-period-seconds",
                    "consul.hashicorp.com/sidecar-proxy-lifecycle-shutdown-grace-period-seconds",
                )
            ),
        ),
    ),
    OwnDrain(
        "Kuma",
        "kumahq/kuma: pkg/config/app/kuma-dp/config.go",
        (DrainPhase(("KUMA_DATAPLANE_DRAIN_TIME",), default=30),),
        names=("kuma-dp",),
    ),
    OwnDrain(
        "Kuma",
        "kumahq/kuma: pkg/plugins/runtime/k8s/metadata/annotations.go",
        (DrainPhase(("kuma.io/sidecar-drain-time",)),),
    ),
)
