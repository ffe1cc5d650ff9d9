import pytest

from tests.support.cluster import Lists, installed, named
from webhook.cluster.client import ClusterError
from webhook.cluster.installation import find_installation


def with_a_config_map(config):
    objects = installed()
    template = objects["deployments"][0]["spec"]["template"]
    del template["metadata"]["annotations"]
    template["spec"]["volumes"] = [{"name": "config", "configMap": {"name": "mine"}}]
    config_map = {"metadata": {"name": "mine", "namespace": "lameduck"}}
    return objects | {"configmaps": [config_map | {"data": {"config.yaml": config}}]}


def test_it_follows_the_registration_to_the_image_and_the_config():
    found = find_installation(Lists(**installed("maxExtension: 77")))
    assert (found.name, found.namespace, found.ready) == ("lameduck", "lameduck", True)
    assert found.image.startswith("lameduck:")
    assert (found.config.max_extension, found.config_source) == (77, "Deployment lameduck/lameduck")


def test_it_reads_a_config_that_is_mounted_from_a_config_map():
    found = find_installation(Lists(**with_a_config_map("maxExtension: 77")))
    assert (found.config.max_extension, found.config_source) == (77, "ConfigMap lameduck/mine")


def test_another_products_webhook_is_not_ours():
    other = named("lameduck", webhooks=[{"name": "sidecar-injector.istio.io"}])
    assert find_installation(Lists(mutatingwebhookconfigurations=[other])) is None


def test_why_it_is_not_ready():
    def fault(objects):
        found = find_installation(Lists(**objects))
        assert found.ready is False
        return found.fault

    assert "no ready replica" in fault(installed(ready=0))
    assert "nothing runs behind" in fault(installed() | {"services": []})
    assert "nothing runs behind" in fault(installed() | {"deployments": []})
    objects = installed()
    del objects["mutatingwebhookconfigurations"][0]["webhooks"][1]["clientConfig"]["caBundle"]
    assert "no caBundle" in fault(objects)


def test_a_part_that_cannot_be_read_leaves_the_rest():
    found = find_installation(Lists(errors={"/configmaps/mine": 403}, **with_a_config_map("")))
    assert (found.ready, found.config, found.unread) == (True, None, "failed with 403")
    found = find_installation(Lists(**installed("default: {}")))
    assert found.unread.startswith('Deployment lameduck/lameduck: "default" is not a key')
    with pytest.raises(ClusterError):
        find_installation(Lists(errors={"/mutatingwebhookconfigurations": 403}))


@pytest.mark.parametrize(
    ("namespace", "labels", "seen"),
    [
        ("shop", {}, True),
        ("shop", None, True),
        ("shop", {"lameduck.io/enabled": "true"}, True),
        ("shop", {"lameduck.io/enabled": "false"}, False),
        ("kube-system", None, False),
        ("lameduck", {"lameduck.io/enabled": "true"}, False),
    ],
)
def test_which_namespaces_it_sees(namespace, labels, seen):
    assert find_installation(Lists(**installed())).registration.sees(namespace, labels) is seen
