# The config that the recipes use. In the Helm chart it is the value `config`.
defaults:
  delay: 10s
profiles:
  solr-by-signal:
    command: ["true"]
rules:
  - namespaces: [cdn]
    matchLabels: {varnish-component: varnish}
    settings:
      enabled: true
      profile: varnish-announce
      delay: 20s
  - namespaces: [shop]
    matchLabels: {tier: worker}
    settings: {enabled: false}
  - namespaces: [shop]
    settings: {profile: ingress-nginx}
maxExtension: 900s
allowAnnotationCommands: false
toolboxImage: busybox:musl
