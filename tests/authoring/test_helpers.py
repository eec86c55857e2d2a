"""The guide's code blocks and the probes, built into one plugin for each language, since a build is slow."""

import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from harness import CHECKOUT, wait_until

BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```$", (CHECKOUT / "docs/python-and-javascript.md").read_text(), re.M | re.S)
SUFFIXES = {"python": "py", "js": "js"}
IMPORTS = {"python": "import {}\n", "js": 'import "./{}.js";\n'}
SHAPES = {"tree": {"name": "a", "children": [{"name": "b", "children": [{"name": "c"}]}]}, "day": "2024-06-15"}


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        is_signed = self.headers["Authorization"] == "Bearer sesame"
        self.reply(200 if is_signed else 401, json.dumps([self.path]).encode())

    def do_POST(self):
        self.reply(201, self.rfile.read(int(self.headers["Content-Length"])))

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Seen", self.headers.get("X-Probe", ""))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def shop():
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module", params=SUFFIXES)
def language(request):
    return request.param


@pytest.fixture(scope="module")
def project(bench, language):
    project, suffix = bench.home / language / "guide", SUFFIXES[language]
    bench.run("new", project, "--lang", language)
    bench.lend_compiler(language, project)
    modules = {f"block{index}": code for index, (kind, code) in enumerate(BLOCKS) if kind == language}
    modules["probes"] = (Path(__file__).parent / f"probes/probes.{suffix}").read_text()
    modules["plugin"] = "".join(map(IMPORTS[language].format, modules))
    for name, code in modules.items():
        (project / f"src/{name}.{suffix}").write_text(code)
    (project / "cases.toml").write_text("".join(code for kind, code in BLOCKS if kind == "toml"))
    return project


@pytest.fixture(scope="module")
def session(bench, project, shop, tmp_path_factory):
    served = tmp_path_factory.mktemp("served")
    shutil.copy(bench.build(project), served)
    (served / "toolbay.toml").write_text(f"""
        [connections.shop]
        url = "{shop}/v1"
        auth = {{ type = "token", token = "sesame" }}

        [plugins.guide]
        connections = ["shop"]
    """)
    with bench.session(project / "serve.log", "serve", served) as session:
        yield session


def failure(result):
    assert result.is_error
    return json.loads(result.content[0].text)


def test_the_guide_has_no_block_that_goes_unrun():
    assert {kind for kind, _ in BLOCKS} == {*SUFFIXES, "toml"}


def test_the_guides_cases_pass(bench, project):
    assert bench.run("test", project).stdout.endswith("7 passed, 0 failed\n")


def test_every_schema_is_one_that_clients_accept(bench, project):
    assert json.loads(bench.run("check", project, "--json").stdout) == []


def test_arguments_arrive_as_their_types(session):
    expected = {"success": True, "nodes": 3, "year": 2024, "size": "small", "note": "none"}
    assert session.call("shapes", **SHAPES).structured_content == expected
    schema = session.tools()["shapes"].input_schema
    assert schema["required"] == ["tree", "day"]
    assert schema["properties"]["note"] == {"type": "string", "description": "A note."}


def test_the_helper_checks_what_a_recursive_schema_leaves_open(session):
    error = failure(session.call("shapes", tree={"name": "a", "children": [{"children": [{}]}]}, day="2024-06-15"))
    assert error["code"] == "invalid_params"
    assert "name" in error["error"]


def test_a_former_name_keeps_working(session):
    result = session.call("old_shapes", **SHAPES).structured_content
    assert result["nodes"] == 3
    assert "_deprecated" in result


def test_an_uncaught_exception_names_its_line_and_logs_a_traceback(session, project, language):
    source = f"src/probes.{SUFFIXES[language]}"
    line = (project / source).read_text().partition("out of tea")[0].count("\n") + 1
    error = failure(session.call("crash"))
    assert error["code"] == "internal_error"
    assert error["error"].endswith(f"Error: out of tea (at {source}:{line})")
    session.wait_for_log({"python": "raise ValueError(", "js": f"run@{source}:{line}"}[language])


def test_randomness_is_not_frozen_into_the_snapshot(session):
    first, second = (session.call("dice").structured_content["result"] for _ in range(2))
    assert len({*first, *second}) == 4


def test_a_call_can_import_a_module(session):
    assert session.call("late").content[0].text == "<tea/>"


def test_media_follows_the_value(session):
    text, image = session.call("picture").content
    assert (text.text, image.mime_type, image.data) == ("A dot", "image/png", "iVBORw==")


def test_help_reaches_the_model(session):
    info = session.call("get_tool_help", tool_name="picture").structured_content["extended_info"]
    assert info["examples"] == [{"description": "Draw", "arguments": {}, "expected_result": "A dot"}]
    assert info["troubleshooting"] == [{"problem": "Blank", "solution": "Look closer"}]


def test_a_tool_that_states_no_effect_is_destructive(session):
    assert session.tools()["shelve"].annotations.destructive_hint


def test_the_store_works_and_its_errors_keep_their_code(session):
    result = session.call("shelve", confirm=True, key="shelf/tea").structured_content
    assert result == {"success": True, "keys": ["shelf/tea"], "value": {"confirm": True}}
    assert failure(session.call("shelve", confirm=True, key="k" * 100_000))["code"] == "invalid_params"


def test_logs_and_progress_get_out(session):
    reports = []

    async def on_progress(done, total, _message):
        reports.append((done, total))

    number = session.call("take_ticket", on_progress).content[0].text
    session.wait_for_log(f"Issued ticket {number}")
    assert wait_until(lambda: reports, "progress", 10) == [(1, 1)]


def test_the_host_signs_a_request_through_a_connection(session):
    assert session.call("open_orders").structured_content["result"] == ["/v1/orders?state=open"]


def test_a_large_body_goes_out_and_comes_back(session, shop):
    body = "té" * 40_000
    result = session.call("send", url=f"{shop}/v1/echo", body=body).structured_content
    assert result == {"success": True, "status": 201, "seen": "sent", "body": body}


def test_a_request_outside_the_grant_is_denied(session, shop, language):
    error = failure(session.call("send", url=f"{shop}/private", body="tea"))
    assert error["code"] == {"python": "denied", "js": "http_error"}[language]
    assert "The host denied" in error["_hint"]
