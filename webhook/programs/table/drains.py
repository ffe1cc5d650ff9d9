"""Flags and variables that set how long an app drains after its stop signal."""

from webhook.programs.entries import DrainPhase, OwnDrain

_JAVA_FLAG_LISTS = ("JAVA_OPTS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS")

ENTRIES = (
    OwnDrain(
        "Traefik",
        "traefik/traefik: docs/content/reference/install-configuration/configuration-options.md",
        (
            DrainPhase(
                (
                    "*.transport.lifeCycle.requestAcceptGraceTimeout",
                    "*_TRANSPORT_LIFECYCLE_REQUESTACCEPTGRACETIMEOUT",
                )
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
        (DrainPhase(("-wait-for-healthcheck-interval",)),),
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
            DrainPhase(("QUARKUS_SHUTDOWN_DELAY", "-Dquarkus.shutdown.delay")),
            DrainPhase(("QUARKUS_SHUTDOWN_TIMEOUT", "-Dquarkus.shutdown.timeout")),
        ),
        flag_lists=_JAVA_FLAG_LISTS,
    ),
    OwnDrain(
        "Solr",
        "apache/solr: solr/bin/solr.in.sh",
        (DrainPhase(("SOLR_STOP_WAIT",)),),
        unless_hook="solr stop",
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
            DrainPhase(("--min-sigterm-delay", "CSQL_PROXY_MIN_SIGTERM_DELAY")),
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
)
