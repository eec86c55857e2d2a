import json
import shutil

import pytest
from harness import CHECKOUT


@pytest.mark.parametrize(("name", "language"), [("sql", "python"), ("yaml", "js")])
def test_a_sample_passes_its_cases_and_has_no_finding(bench, name, language):
    built = shutil.ignore_patterns(".toolbay", "dist", "node_modules", "__pycache__")
    project = shutil.copytree(CHECKOUT / "plugins" / name, bench.home / name, ignore=built)
    bench.lend_compiler(language, project)

    assert bench.run("test", project).stdout.endswith(" passed, 0 failed\n")
    assert json.loads(bench.run("check", project, "--json").stdout) == []
