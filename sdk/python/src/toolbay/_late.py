"""Lets a call import modules, though it has no files. Libraries do that inside functions, the standard one too."""

import os
import sys
import zlib
from collections.abc import Iterator
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_loader
from pathlib import Path

# Large, and of no use inside a plugin: the compiler's own environment, and what needs a terminal or a screen.
LEFT_OUT = {"pip", "setuptools", "ensurepip", "idlelib", "pydoc_data", "tkinter", "turtledemo", "_pyrepl"}


class Shelf(MetaPathFinder, SourceLoader):  # type: ignore[misc]  # The stubs of its two loader bases disagree.
    """Holds the source of each module that has not been imported. A call pays only for those that it uses."""

    def __init__(self) -> None:
        self._paths: dict[str, str] = {}
        self._sources: dict[str, bytes] = {}
        self._packages: set[str] = set()
        for root in sys.path:
            for name, path in _modules(Path(root)):
                if name not in sys.modules and name not in self._paths:
                    self._paths[name] = str(path)
                    self._sources[str(path)] = zlib.compress(path.read_bytes(), level=1)
                    self._packages.update(name[:index] for index, letter in enumerate(name) if letter == ".")

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        if fullname in self._paths:
            return spec_from_loader(fullname, self)
        return ModuleSpec(fullname, None, is_package=True) if fullname in self._packages else None

    def get_filename(self, fullname: str) -> str:
        return self._paths[fullname]

    def get_data(self, path: str) -> bytes:
        if path not in self._sources:
            raise FileNotFoundError(f"{path} is not in the plugin. Read it at the top of a module")
        return zlib.decompress(self._sources[path])


def install() -> None:
    sys.meta_path.insert(sys.meta_path.index(PathFinder), Shelf())


def _modules(root: Path) -> Iterator[tuple[str, Path]]:
    for directory, children, files in os.walk(root):
        package = Path(directory).relative_to(root).parts
        children[:] = [it for it in children if it.isidentifier() and (package or it not in LEFT_OUT)]
        for path in (Path(directory, file) for file in files if file.endswith(".py")):
            yield ".".join(package if path.stem == "__init__" else (*package, path.stem)), path
