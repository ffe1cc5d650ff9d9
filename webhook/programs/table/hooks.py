"""Commands that people run as hooks, and what they do."""

from webhook.programs.entries import (
    Announces,
    DrainsItself,
    LimitedBy,
    NeedsPost,
    NeedsShell,
    WaitsFirst,
)

ENTRIES = (
    # `solr` is a shell script, and Varnish compiles its VCL through a shell.
    NeedsShell("Solr", "apache/solr: solr/bin/solr", "solr"),
    NeedsShell("Varnish", "varnishcache/varnish-cache: bin/varnishd/mgt/mgt_vcc.c", "varnishadm"),
    LimitedBy("Solr", "apache/solr: solr/bin/solr", ("solr", "stop"), "SOLR_STOP_WAIT"),
    WaitsFirst("Kong", "Kong/kong: kong/cmd/quit.lua", ("kong", "quit"), ("--wait", "-w")),
    DrainsItself(
        "Contour",
        "projectcontour/contour: cmd/contour/shutdownmanager.go",
        ("contour", "envoy", "shutdown"),
    ),
    DrainsItself(
        "Envoy Gateway",
        "envoyproxy/gateway: internal/cmd/envoy/shutdown_manager.go",
        ("envoy-gateway", "envoy", "shutdown"),
    ),
    DrainsItself(
        "Knative",
        "knative/serving: pkg/queue/constants.go",
        path="/wait-for-drain",
        variable="K_REVISION",
    ),
    NeedsPost(
        "Envoy",
        "envoyproxy/envoy: source/server/admin/admin.cc",
        ("/healthcheck/fail", "/drain_listeners"),
        ("envoy", "istio", "9901", "15000", "19000", "drain_listeners"),
    ),
    # Without `graceful`, /drain_listeners closes the listeners at once.
    Announces(
        "Envoy",
        "envoyproxy/envoy: docs/root/intro/arch_overview/operations/draining.rst",
        ("healthcheck fail", "drain_listeners graceful", "inboundonly graceful"),
    ),
    Announces("Kong", "Kong/kong: kong/cmd/drain.lua", ("kong drain",)),
    Announces(
        "Varnish", "varnishcache/varnish-cache: include/tbl/cli_cmds.h", ("varnishadm vcl.use",)
    ),
    Announces(
        "Redis",
        "DandyDeveloper/charts: charts/redis-ha/templates/_configs.tpl",
        ("sentinel failover", "trigger-failover-if-master.sh"),
    ),
    Announces(
        "Redis",
        "bitnami/charts: bitnami/redis/templates/scripts-configmap.yaml",
        ("prestop-redis.sh", "prestop-sentinel.sh"),
    ),
    Announces(
        "Valkey",
        "bitnami/charts: bitnami/valkey/templates/scripts-configmap.yaml",
        ("prestop-valkey.sh",),
    ),
)
