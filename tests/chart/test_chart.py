"""What the chart renders."""

import json
import re
import shutil
import subprocess

import pytest
import yaml

from tests.e2e.harness.places import PROJECT
from tests.support.chart import (
    CHART,
    EVERYTHING,
    MUTATING,
    NAME,
    OBSERVER,
    VALIDATING,
    HelmError,
    helm,
    objects,
    render,
)
from webhook import __version__, config
from webhook.planner.settings.declarations import SETTINGS
from webhook.planner.settings.policy import ToolboxMode

MODES = {
    "self-managed": {},
    "cert-manager": {"certificates": {"mode": "cert-manager"}},
    "files": {"certificates": {"mode": "files", "files": {"secretName": "lameduck-serving"}}},
}
INSTALL_CHECK = "Job", f"{NAME}-install-check"
VOLUME_CHECK = "Job", f"{NAME}-image-volume-check"
WITH_THE_CHECK = EVERYTHING | {"config": {"toolboxMode": "image-volume", "toolboxImage": "busybox"}}


def kustomize(folder):
    built = objects(subprocess.check_output(["kubectl", "kustomize", PROJECT / folder], text=True))
    del built["Namespace", NAME]
    return built


def test_the_committed_manifests_are_what_the_chart_renders(tmp_path):
    subprocess.run([PROJECT / "deploy" / "render", tmp_path], check=True)
    rendered = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.yaml")]
    assert len(rendered) == 3
    for path in rendered:
        assert (PROJECT / path).read_text() == (tmp_path / path).read_text(), "run `make manifests`"


@pytest.mark.parametrize(
    ("folder", "mode"), [("deploy/manifests", "self-managed"), ("certs", "cert-manager")]
)
def test_the_kustomizations_agree_with_the_chart(folder, mode):
    rendered = objects(render(MODES[mode]))
    del rendered[INSTALL_CHECK]
    assert kustomize(folder) == rendered


@pytest.mark.parametrize("mode", MODES)
def test_two_renders_are_identical_and_hold_no_secret(mode):
    text = render(MODES[mode])
    assert text == render(MODES[mode])
    assert not re.search("caBundle|-----BEGIN|kind: Secret", text)


def test_the_chart_is_sound_and_has_the_packages_version():
    helm("lint", "--strict", CHART)
    helm("lint", "--strict", CHART, values=WITH_THE_CHECK)
    assert f'image: "lameduck:{__version__}"' in render()


@pytest.mark.parametrize("mode", ["cert-manager", "files"])
def test_the_other_modes_get_no_rights_and_no_token(mode):
    rendered = objects(render(MODES[mode]))
    assert not [kind for kind, _ in rendered if "Role" in kind]
    pod = rendered["Deployment", NAME]["spec"]["template"]["spec"]
    assert pod["automountServiceAccountToken"] is False


def test_cert_manager_fills_the_secret_that_is_mounted_as_in_files_mode():
    rendered = objects(render(MODES["cert-manager"], namespace="system"))
    files = objects(render(MODES["files"], namespace="system"))
    assert rendered["Deployment", NAME] == files["Deployment", NAME]
    certificate = rendered["Certificate", NAME]["spec"]
    assert certificate["secretName"] == "lameduck-serving"
    assert certificate["dnsNames"] == ["lameduck.system.svc"]
    issuer = rendered["Issuer", certificate["issuerRef"]["name"]]
    authority = rendered["Certificate", "lameduck-ca"]["spec"]
    assert issuer["spec"]["ca"]["secretName"] == authority["secretName"]
    assert ("Issuer", authority["issuerRef"]["name"]) in rendered
    for kind in (MUTATING, VALIDATING):
        annotations = rendered[kind, NAME]["metadata"]["annotations"]
        assert annotations == {
            "admissions.enforcer/disabled": "true",
            "cert-manager.io/inject-ca-from": "system/lameduck",
        }


def test_an_issuer_of_ones_own_replaces_the_charts():
    issuer = {"kind": "ClusterIssuer", "name": "ours"}
    values = {"certificates": {"mode": "cert-manager", "certManager": {"issuerRef": issuer}}}
    rendered = objects(render(values))
    made = [key for key, each in rendered.items() if each["apiVersion"] == "cert-manager.io/v1"]
    assert made == [("Certificate", NAME)]
    assert rendered["Certificate", NAME]["spec"]["issuerRef"] == issuer


def test_validation_fails_open_and_can_be_switched_off():
    rendered = objects(render({"webhook": {"failurePolicy": "Fail"}}))
    assert {each["failurePolicy"] for each in rendered[VALIDATING, NAME]["webhooks"]} == {"Ignore"}
    assert (VALIDATING, NAME) not in objects(render({"validation": {"enabled": False}}))


MANAGED = ["lameduck.io/managed"]


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ({}, [[*MANAGED, "lameduck.io/validate"]] * 2),
        ({"validation": {"newPods": True}}, [MANAGED] * 2),
        (WITH_THE_CHECK, [MANAGED] * 2),
        (WITH_THE_CHECK | {"validation": {"newPods": False}}, []),
    ],
)
def test_which_managed_pods_get_a_second_call(values, labels):
    webhooks = objects(render(values))[VALIDATING, NAME]["webhooks"]
    selectors = [each["objectSelector"] for each in webhooks if each["name"].startswith("managed.")]
    assert [[test["key"] for test in each["matchExpressions"]] for each in selectors] == labels


@pytest.mark.parametrize(
    "values", [{"installCheck": False}, {"replicas": 0}, MODES["files"]], ids=str
)
def test_helm_waits_for_no_call_that_cannot_succeed(values):
    assert INSTALL_CHECK not in objects(render(values))


@pytest.mark.parametrize("name", ["", "mine"])
def test_only_a_system_priority_brings_a_quota(name):
    assert ("ResourceQuota", NAME) not in objects(render({"priorityClassName": name}))


@pytest.mark.parametrize("tag", [20261229, 202612291159590, 7, "0123", "1.10"])
def test_a_tag_of_digits_keeps_them(tag):
    image = f'image: "lameduck:{tag}"'
    assert image in render({"image": {"tag": tag}})
    assert image in helm("template", NAME, CHART, f"--set=image.tag={tag}")


def test_each_selector_catches_only_its_own_pods():
    # Not even labels that the user gives to all of the chart's pods may mix them up.
    rendered = objects(render(WITH_THE_CHECK | {"podLabels": {"app.kubernetes.io/name": NAME}}))
    pods = {
        name: each["spec"]["template"]["metadata"]["labels"]
        for (kind, name), each in rendered.items()
        if kind in ("Deployment", "Job")
    }
    assert len(pods) == 4
    for (kind, name), each in rendered.items():
        if kind in ("Deployment", "Service", "PodDisruptionBudget"):
            selector = each["spec"]["selector"]
            wanted = selector.get("matchLabels", selector).items()
            assert [pod for pod, labels in pods.items() if wanted <= labels.items()] == [name]


def test_the_observer_adds_its_own_objects_and_changes_no_other():
    without, observed = objects(render()), objects(render({"observer": {"enabled": True}}))
    assert {key: each for key, each in observed.items() if key[1] != OBSERVER} == without
    assert [(r["resources"], r["verbs"]) for r in observed["ClusterRole", OBSERVER]["rules"]] == [
        (["pods", "events"], ["list", "watch"]),
        (["namespaces"], ["get"]),
        (["mutatingwebhookconfigurations"], ["list"]),
    ]
    [subject] = observed["ClusterRoleBinding", OBSERVER]["subjects"]
    assert subject["name"] == OBSERVER


def test_all_of_the_charts_pods_go_to_the_webhooks_nodes():
    nodes = {"preferredDuringSchedulingIgnoredDuringExecution": []}
    placed = {
        "nodeSelector": {"kubernetes.io/os": "linux", "pool": "system"},
        "tolerations": [{"key": "system", "operator": "Exists"}],
        "imagePullSecrets": [{"name": "registry"}],
    }
    affinity = {"nodeAffinity": nodes, "podAntiAffinity": nodes}
    rendered = objects(render(WITH_THE_CHECK | placed | {"affinity": affinity}))
    for key in (("Deployment", OBSERVER), INSTALL_CHECK, VOLUME_CHECK):
        spec = rendered[key]["spec"]["template"]["spec"]
        assert {field: spec[field] for field in placed} == placed
        assert spec["affinity"] == {"nodeAffinity": nodes}


@pytest.mark.parametrize("lacking", [["installCheck"], ["installCheck", "observer"]])
def test_reusing_an_older_charts_values_names_the_cure(tmp_path, lacking):
    chart = shutil.copytree(CHART, tmp_path / "chart")
    defaults = yaml.safe_load((chart / "values.yaml").read_text())
    (chart / "values.yaml").write_text(
        json.dumps({k: defaults[k] for k in defaults.keys() - lacking})
    )
    with pytest.raises(HelmError, match="--reset-then-reuse-values"):
        render(chart=chart)


def test_the_schema_has_the_configs_keys():
    schema = json.loads((CHART / "values.schema.json").read_text())
    keys = schema["properties"]["config"]["properties"]
    assert set(keys) == set(config._KEYS)
    assert set(keys["toolboxMode"]["enum"]) == {*ToolboxMode, None}
    patterns = schema["definitions"]["settings"]["patternProperties"]
    assert set(re.findall("[-a-z]+", " ".join(patterns))) == set(SETTINGS)


@pytest.mark.parametrize(
    "config_with",
    [
        lambda settings: {"defaults": settings},
        lambda settings: {"profiles": {"a": settings}},
        lambda settings: {"rules": [{"settings": settings}]},
    ],
    ids=["defaults", "profile", "rule"],
)
def test_the_chart_refuses_exactly_the_keys_that_the_server_would(config_with):
    def is_taken(key):
        try:
            config.read_config(config_with({key: "1"}))
        except config.ConfigError as error:
            return "it must be" in str(error)  # Only the value is at fault.
        return True

    keys = {f"{key}{end}" for key in (*SETTINGS, "dealy", "Delay") for end in ("", ".app", "s")}
    taken = set(filter(is_taken, keys))
    given = config_with(dict.fromkeys(taken, "1"))
    pod = objects(render({"config": given}))["Deployment", NAME]["spec"]["template"]
    assert yaml.safe_load(pod["metadata"]["annotations"]["config.yaml"]) == given

    with pytest.raises(HelmError) as refusal:
        render({"config": config_with(dict.fromkeys(keys - taken, "1"))})
    assert keys - taken <= set(re.findall(r"[-\w.]+", str(refusal.value)))


def test_a_version_without_image_volumes_is_refused():
    def template(version):
        return helm("template", NAME, CHART, f"--kube-version={version}", values=WITH_THE_CHECK)

    with pytest.raises(HelmError, match=r"v1\.30\.14\S* has no image volumes"):
        template("1.30.14-eks-1")
    assert VOLUME_CHECK in objects(template("1.31.0-gke.1"))


@pytest.mark.parametrize(
    "config",
    [None, {"toolboxImage": "busybox"}, {"toolboxMode": "image-volume"}],
    ids=["no config", "init container", "no toolbox"],
)
def test_nothing_is_checked_where_no_pod_gets_an_image_volume(config):
    assert VOLUME_CHECK not in objects(render({"config": config}))


def test_the_longest_release_name_gives_valid_names():
    rendered = objects(render(MODES["cert-manager"] | WITH_THE_CHECK, release="a.b" + "c" * 50))
    assert all(re.fullmatch(r"[-a-z]{1,63}", name) for _, name in rendered)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replica": 3}, "replica"),
        ({"webhook": {"failurePolicy": "fail"}}, "failurePolicy"),
        ({"image": {"tag": 1.10}}, "tag"),
        ({"image": {"tag": 20261229115959123}}, "image.tag"),
        ({"config": {"rule": []}}, "rule"),
        ({"config": {"profiles": {"Edge": {}}}}, "Edge"),
        ({"config": {"rules": [{"settings": {"enabled": "maybe"}}]}}, "enabled"),
        ({"config": {"rules": [{"matchLabels": {"v": 1.10}, "settings": {}}]}}, "matchLabels"),
        ({"config": {"rules": [{"namespaces": ["team-.*"], "settings": {}}]}}, "namespaces"),
        ({"config": {"toolboxMode": "volume"}}, "toolboxMode"),
        ({"webhook": {"excludeNamespaces": ["team-*"]}}, "excludeNamespaces"),
        ({"observer": {"enable": True}}, "enable"),
        ({"certificates": {"mode": "files"}}, "certificates.files.secretName"),
        ({"certificates": {"files": {"caBundle": "LS0tLS1CRUdJTg=="}}}, "caBundle"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, named):
    with pytest.raises(HelmError, match=named):
        render(values)
