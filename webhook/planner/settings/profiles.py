"""The built-in profiles, each figure with its source."""

from importlib.resources import files


def _script(name: str) -> str:
    """A script that ships with the package, less its comments: every pod carries a copy."""
    text = files("webhook.programs").joinpath("recipes", f"{name}.sh").read_text("utf-8")
    code = [line for line in text.splitlines() if line.strip()[:1] not in ("", "#")]
    return "\n".join([f"# {name}", *code])


# Each is for one server, so it leaves the pod's other containers alone. docs/servers.md has them.
RECIPES: dict[str, dict[str, str]] = {
    # Varnish's stop signal cuts requests in flight, hence the wait.
    "varnish-announce": {
        "before": _script("varnish-announce"),
        "shell": "image",
        "wait-for-connections": "20s",
    },
    "announce-file": {"before": ": >/tmp/lameduck", "shell": "image"},
}

BUILT_IN: dict[str, dict[str, str]] = {
    # How long each path keeps sending traffic to a deleted pod.
    "ingress-nginx": {"delay": "10s"},  # kubernetes/ingress-nginx#3639 reports 5 s and up
    "headless-dns": {"delay": "35s"},  # the stock CoreDNS Corefile has a TTL of 30 s
    "aws-alb": {"delay": "70s"},  # aws-load-balancer-controller#1064 and #2106 report 25 to 70 s
    "azure-agic": {"delay": "90s"},  # AGIC docs, "Minimizing downtime during deployments"
    "gke-neg": {"delay": "120s"},  # GKE docs, "Troubleshoot load balancing"
    "aws-nlb": {"delay": "180s"},  # aws-load-balancer-controller#2131 and #2366 report 120 to 180 s
    # What each kind of node grants when it is taken back.
    "gke-spot": {"node-budget": "15s"},  # GKE docs, "Spot VMs": the share of ordinary pods
    "azure-spot": {"node-budget": "30s"},  # Azure docs, "Spot Virtual Machines"
    "aws-spot": {"node-budget": "120s"},  # EKS Best Practices Guide: the interruption notice
    # Both images ship a shell. Solr's usual hook stops the server, and Varnish's announces.
    "solr": {"shell": "image", "order": "delay-first"},
    "varnish": {"shell": "image", "order": "hook-first"},
    **RECIPES,
}
