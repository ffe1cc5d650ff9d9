import pytest

from webhook.config import ConfigError, load_config

GOOD = """\
defaults: {delay: 010, wait-for-connections: off}
profiles:
  edge: &edge
    before: [varnishadm, vcl.use, 1]
  edge-slow: {<<: *edge, delay: 1m}
rules:
  - namespaces: [cdn]
    matchLabels: {version: 1.10, canary: true}
    settings: {enabled: yes, profile: [edge, aws-alb]}
maxExtension: 2m
toolboxImage: null
"""


def load(tmp_path, content):
    path = tmp_path / "config.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(path)


def test_scalars_mean_what_was_written(tmp_path):
    config = load(tmp_path, GOOD)
    assert config.defaults.bare == {"delay": 10, "wait-for-connections": 0}
    assert config.profiles["edge-slow"].bare == {
        "before": (("varnishadm", "vcl.use", "1"),),
        "delay": 60,
    }
    assert config.rule_for("cdn", {"version": "1.10", "canary": "true"}) is config.rules[0]
    assert config.rule_for("shop", {"version": "1.10", "canary": "true"}) is None
    assert (config.max_extension, config.toolbox_image) == (120, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_other_editors_files_read_the_same(tmp_path, encoding):
    assert load(tmp_path, GOOD.replace("\n", "\r\n").encode(encoding)) == load(tmp_path, GOOD)


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "{}", "rules:\nprofiles:\n"])
def test_an_empty_config_is_the_default(tmp_path, text):
    assert load(tmp_path, text) == load_config(None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("maxextension: 1", "did you mean maxExtension?"),
        ("maxExtension: -1", 'maxExtension is "-1"; it must be a duration'),
        ("defaults: {dealy: 1}", "defaults.dealy is not a setting; did you mean delay?"),
        ("defaults: {delay: soon}", 'defaults.delay is "soon"'),
        ("defaults: {delay: {a: b}}", "defaults.delay must be a single value"),
        ("defaults: {delay: }", "defaults.delay has no value"),
        ("```yaml\nrules: []\n```", "line 1 is not valid YAML: a Markdown code fence"),
        ("defaults: {enabled: true}", "defaults.enabled cannot be set here"),
        ("defaults: {profile: nope}", "defaults.profile is"),
        ("profiles: {a: {profile: solr}}", "profiles.a.profile cannot be set here"),
        ("profiles: {'A,b': {}}", "must be a lower-case name"),
        ("rules: {}", "rules must be a list"),
        ("rules: [{namespaces: [a]}]", "rules[0].settings is missing"),
        ("rules: [{namespace: a}]", "did you mean namespaces?"),
        ("rules: [{namespaces: ['team-?'], settings: {delay: 1}}]", "is not a namespace's name"),
        ("toolboxImage: busybox musl", "toolboxImage is"),
        ("[]", "must be a mapping"),
        ("defaults: {}\ndefaults: {}", 'line 2 repeats "defaults"'),
        ("a: 1\n---\nb: 2", "several YAML documents"),
        ("defaults:\n\tdelay: 1", "line 2 is not valid YAML"),
        ("a: !!python/object/apply:os.getcwd []", "line 1 is not valid YAML"),
        ("[" * 5000, "nests too deeply"),
        ('"\x1b[2J": 1', "not valid YAML"),
        (b"# caf\xe9", "line 1 is not valid UTF-8"),
        ("#" * 2**21, "larger than 1 MiB"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(ConfigError) as error:
        load(tmp_path, content)
    assert "config.yaml: " in str(error.value) and cause in str(error.value)
    assert str(error.value).isprintable()


def test_json_may_be_indented_with_tabs(tmp_path):
    assert load(tmp_path, '{\n\t"maxExtension": 77\n}').max_extension == 77


def test_a_missing_file(tmp_path):
    with pytest.raises(ConfigError, match="No such file"):
        load_config(tmp_path / "absent.yaml")
