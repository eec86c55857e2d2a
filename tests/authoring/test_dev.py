"""What happens when an author saves a change, or a mistake."""

import time

import pytest
from harness import replace_in, wait_until


def test_dev_serves_each_good_build_and_outlasts_a_broken_one(bench, tmp_path, record_property):
    bench.run("new", "edited")
    source = bench.home / "edited/src/lib.rs"
    bench.build(source.parents[1])

    with bench.session(tmp_path / "log", "dev", source.parents[1], "--dir", tmp_path / "plugins") as session:

        def says(hint):
            return hint in session.call("top_words", text="").content[0].text

        assert says("Give some prose.")
        replace_in(source, "Give some prose.", "Give some verse.")
        saved = time.monotonic()
        wait_until(lambda: says("Give some verse."), "the changed result")
        record_property("From saving a Rust plugin to its new result", f"{time.monotonic() - saved:.1f} s")

        replace_in(source, '"Give some verse."', "no_such_name")
        session.wait_for_log("The last good build keeps serving")
        assert "no_such_name" in session.log.read_text()
        assert says("Give some verse.")

        replace_in(source, "no_such_name", '"Give some drama."')
        wait_until(lambda: says("Give some drama."), "the mended result")


@pytest.mark.parametrize(
    ("language", "file", "mistake", "message"),
    [
        ("python", "plugin.py", "tool(lambda untyped: None)", "`untyped` has no type hint"),
        ("js", "plugin.js", 'tool({ name: "x", effect: "gentle", run() {} });', "`gentle` is no effect"),
    ],
    ids=["python", "js"],
)
def test_a_broken_build_names_the_line_and_keeps_the_last_component(bench, language, file, mistake, message):
    project = bench.home / f"broken-{language}"
    bench.run("new", project, "--lang", language)
    bench.lend_compiler(language, project)
    last = project / f"dist/broken-{language}.wasm"
    last.parent.mkdir()
    last.write_bytes(b"the last good build")
    source = project / "src" / file
    source.write_text(f"{source.read_text()}{mistake}\n")
    line = len(source.read_text().splitlines())

    errors = bench.run("build", project, succeeds=False).stderr
    assert message in errors
    assert f'{file}", line {line}' in errors or f"src/{file}:{line}" in errors
    assert last.read_bytes() == b"the last good build"
