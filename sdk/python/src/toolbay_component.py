"""The component's entry point. It is imported once, at build time, and every call starts from a snapshot of that."""

import gc
import importlib
import json
from pathlib import Path

from componentize_py_types import Err
from toolbay import _failure, _http, _late, _registry
from toolbay._context import Context
from wit_world import exports
from wit_world.exports import tools
from wit_world.imports import host

# The standard library imports these at first use, which would be in each call that needs them.
OFTEN_NEEDED = ("_strptime", "ast", "encodings.ascii", "encodings.latin_1", "heapq", "tokenize", "unicodedata")
# A collection writes to every object that it visits, and a call pays for each page that it writes to.
# So a short call never collects, while a long one still frees its cycles.
ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000

for module in OFTEN_NEEDED:
    importlib.import_module(module)
_http.install()
_failure.remember_sources(importlib.import_module("plugin"))
_late.install()
MANIFEST = _registry.manifest(**json.loads(Path(__file__).with_name("about.json").read_bytes()))


class Tools(exports.Tools):
    def describe(self) -> tools.Manifest:
        return MANIFEST

    def call(self, name: str, arguments: str, app_context: host.AppContext) -> tools.Outcome:
        try:
            return tools.Outcome_Done(_registry.TOOLS[name].call(json.loads(arguments), Context(app_context)))
        except (Exception, SystemExit) as error:
            raise Err(_failure.report(error)) from None


gc.collect()
gc.freeze()
gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
