"""From `new` to a call by a client, by way of a registry."""

import hashlib
import json
from urllib.request import Request, urlopen

import pytest

each_language = pytest.mark.parametrize("language", ["rust", "python", "js"])


@pytest.fixture(scope="module")
def published(bench, registry):
    def publish(language):
        component = bench.build(bench.template(language))
        reference = f"{registry.address}/team/words-{language}:0.1.0"
        bench.run("push", component, reference, DOCKER_CONFIG=registry.docker_config)
        return component, reference

    return publish


@each_language
def test_a_new_project_has_no_finding(bench, language):
    assert json.loads(bench.run("check", bench.template(language), "--json").stdout) == []


@each_language
def test_a_new_project_passes_its_cases(bench, language):
    assert bench.run("test", bench.template(language)).stdout.endswith("4 passed, 0 failed\n")


@each_language
def test_an_unchanged_project_is_not_built_again(bench, language):
    first = bench.build(bench.template(language)).stat().st_mtime_ns
    assert bench.build(bench.template(language)).stat().st_mtime_ns == first


@each_language
def test_a_published_plugin_is_added_and_called(bench, registry, published, tmp_path, language):
    component, reference = published(language)
    bench.run("add", reference, "--dir", tmp_path, DOCKER_CONFIG=registry.docker_config)
    assert (tmp_path / f"words-{language}.wasm").read_bytes() == component.read_bytes()

    with bench.session(bench.home / "serve.log", "serve", tmp_path) as session:
        listed = session.tools()["top_words"]
        result = session.call("top_words", text="Tea, or more tea?", limit=1)
    assert listed.annotations.read_only_hint
    assert listed.input_schema["properties"]["limit"]["default"] == 10
    assert result.structured_content == {"success": True, "total": 4, "words": [{"word": "tea", "count": 2}]}


def test_the_artifact_has_the_cncf_layout(registry, published):
    def fetch(path):
        headers = {"Authorization": registry.authorization, "Accept": "application/vnd.oci.image.manifest.v1+json"}
        with urlopen(Request(f"http://{registry.address}/v2/team/words-rust/{path}", headers=headers)) as response:
            return json.load(response)

    component, _ = published("rust")
    digest = f"sha256:{hashlib.sha256(component.read_bytes()).hexdigest()}"
    manifest = fetch("manifests/0.1.0")
    assert manifest["mediaType"] == "application/vnd.oci.image.manifest.v1+json"
    assert manifest["config"]["mediaType"] == "application/vnd.wasm.config.v0+json"
    assert [(layer["mediaType"], layer["digest"]) for layer in manifest["layers"]] == [("application/wasm", digest)]
    config = fetch(f"blobs/{manifest['config']['digest']}")
    assert (config["architecture"], config["os"], config["layerDigests"]) == ("wasm", "wasip2", [digest])
    assert "toolbay:plugin/tools@0.1.0" in config["component"]["exports"]


def test_without_stored_credentials_the_error_says_to_log_in(bench, registry, published, tmp_path):
    component, reference = published("rust")
    for command in (["push", component, reference], ["add", reference, "--dir", tmp_path]):
        assert f"docker login {registry.address}" in bench.run(*command, succeeds=False).stderr
    assert not list(tmp_path.glob("*.wasm"))
