"""lameduck. These modules are internal: commands, routes, annotations and config are the API."""

__version__ = "0.2.0"  # `make manifests` copies it to the chart and the plain manifests.
