"""Slips that leave a manifest readable, and hide a workload, a setting or a hook in it.

A slip that hides none of these is kubectl's business: real charts repeat labels, for one.
"""

from itertools import chain, islice

from webhook.kube.kinds import template_path
from webhook.manifests.slips.hidden import hidden_object, joined_objects
from webhook.manifests.slips.misplaced import misplaced_fields, misplaced_opt_in
from webhook.manifests.slips.repeats import repeated_keys
from webhook.manifests.slips.slip import Slip
from webhook.manifests.tree import YamlNode

__all__ = ["Slip", "find_slips"]

_MOST = 20  # for one object


def find_slips(node: YamlNode, kind: str, version: str) -> list[Slip]:
    """In one object of the input, whose kind and version are as they were read."""
    if joined := joined_objects(node):
        return [joined]  # All else that is wrong with the mixture follows from it.
    template = template_path(kind, version) if version else None
    if template is not None:
        slips = chain(repeated_keys(node), misplaced_fields(node, template))
    elif (kind, version) == ("Namespace", "v1"):
        slips = chain(repeated_keys(node), misplaced_opt_in(node))
    else:
        slips = chain(hidden_object(node, kind, version))
    return sorted(islice(slips, _MOST))
