"""Builds the project in the working directory into `dist/NAME.wasm`, and prints that path.

toolbay extracts this directory to `.toolbay/sdk` and runs this script.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

if sys.version_info < (3, 11):  # noqa: UP036 - it runs on whichever Python the author has
    sys.exit("Building a plugin needs Python 3.11 or later. Put one on PATH as `python3`.")

import tomllib

COMPILER = "componentize-py==0.25.1"
# What that compiler embeds, which need not be the Python that runs this script.
GUEST = ["--python-version", "3.14", "--platform", "wasi_0_0_0_wasm32"]
WORLD = "toolbay:python/python-plugin"

SDK = Path(__file__).parent
HOME = Path(".toolbay").absolute()
VENV = HOME / "venv"
PACKAGES = HOME / "packages"
SOURCE = Path("src")


def main() -> None:
    project = read_project()
    dependencies = project.get("dependencies", [])
    about = {"version": project["version"], "description": project.get("description", "")}
    (SDK / "about.json").write_text(json.dumps(about), encoding="utf-8")
    component = Path("dist", f"{project['name']}.wasm")

    refresh("compiler", VENV, [COMPILER, sys.version, str(VENV.resolve())], install_compiler)
    refresh("packages", PACKAGES, [COMPILER, dependencies], lambda: install_packages(dependencies))
    refresh("component", component, [project, digests(SDK), digests(SOURCE)], lambda: componentize(component))
    print(component)


def read_project() -> dict[str, Any]:
    try:
        project: dict[str, Any] = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8")).get("project", {})
    except tomllib.TOMLDecodeError as error:
        sys.exit(f"pyproject.toml is not valid TOML: {error}")
    for key in ("name", "version"):
        if key not in project:
            sys.exit(f"pyproject.toml has no `{key}`. Add one under [project].")
    if not (SOURCE / "plugin.py").is_file():
        sys.exit("There is no src/plugin.py. Define the tools there, or import the modules that do.")
    return project


def refresh(step: str, product: Path, inputs: object, make: Callable[[], None]) -> None:
    """Runs `make` unless `product` was made from these inputs. No two builds of a component have the same
    bytes, so skipping one also spares the host from compiling it again."""
    stamp, wanted = HOME / f"{step}.stamp", json.dumps(inputs, default=str)
    if product.exists() and stamp.exists() and stamp.read_text(encoding="utf-8") == wanted:
        return
    stamp.unlink(missing_ok=True)
    make()
    stamp.write_text(wanted, encoding="utf-8")


def digests(directory: Path) -> dict[str, str]:
    files = (path for path in sorted(directory.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return {str(path.relative_to(directory)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def install_compiler() -> None:
    print(f"Installing {COMPILER}", file=sys.stderr)
    run([sys.executable, "-m", "venv", "--clear", VENV], "Can't make a virtual environment. Install Python's `venv`.")
    pip_install([COMPILER], f"Can't install {COMPILER}. Check pip's connection to its index.")


def install_packages(dependencies: list[str]) -> None:
    shutil.rmtree(PACKAGES, ignore_errors=True)
    PACKAGES.mkdir()
    if dependencies:
        print(f"Installing {', '.join(dependencies)}", file=sys.stderr)
        pip_install(
            ["--target", PACKAGES, "--no-compile", "--only-binary", ":all:", *GUEST, *dependencies],
            "Can't install the dependencies in pyproject.toml. Each needs a wheel of pure Python.",
        )


def componentize(component: Path) -> None:
    print(f"Building {component}", file=sys.stderr)
    # The host may be serving the old file, so the new one takes its place whole.
    with tempfile.TemporaryDirectory(dir=HOME) as scratch:
        staged = Path(scratch, component.name)
        world: list[str | Path] = ["-d", SDK / "wit/plugin.wit", "-d", SDK / "world.wit", "-w", WORLD]
        paths: list[str | Path] = ["-p", SDK, "-p", SOURCE, "-p", PACKAGES]
        run(
            [VENV / "bin/componentize-py", "-q", *world, "componentize", *paths, "-o", staged, "toolbay_component"],
            "The plugin failed while it was being imported. Correct the error above.",
        )
        component.parent.mkdir(exist_ok=True)
        staged.replace(component)


def pip_install(arguments: list[str | Path], failure: str) -> None:
    run([VENV / "bin/python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *arguments], failure)


def run(command: list[str | Path], failure: str) -> None:
    # The compiler adds the active environment's packages to the plugin's, and its own backtrace to the plugin's.
    environment = os.environ | {"VIRTUAL_ENV": str(VENV), "RUST_BACKTRACE": "0"}
    if subprocess.run(command, stdout=sys.stderr, env=environment, check=False).returncode != 0:
        sys.exit(failure)


if __name__ == "__main__":
    main()
