"""Turns whatever a tool raised into the failure that the host reports."""

import linecache
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType
from urllib.error import HTTPError

from wit_world.imports.toolbay_plugin_types import Failure

from ._error import ToolError
from ._json import dump

QUOTED_BYTES = 1000
STATUS_CODES = {
    **dict.fromkeys([401, 403], "unauthorized"),
    **dict.fromkeys([404, 410], "not_found"),
    429: "rate_limited",
    **dict.fromkeys([502, 503, 504], "unavailable"),
}
# The compiler mounts each directory of modules at a number, which means nothing to the author.
MOUNT = re.compile(r'(?<=File ")/\d+/')

_own_files: dict[str, str] = {}


def remember_sources(plugin: ModuleType) -> None:
    """Keeps the author's source for tracebacks, since a call can't read it."""
    root = Path(str(plugin.__file__)).parent
    for path in root.rglob("*.py"):
        lines = linecache.getlines(str(path))
        # An entry with no modification time is never checked against the file.
        linecache.cache[str(path)] = (0, None, lines, str(path))
        _own_files[str(path)] = f"src/{path.relative_to(root)}"


def report(error: BaseException) -> Failure:
    try:
        failure = _expected(error) or _unexpected(error)
        details = None if failure.details is None else dump(failure.details)
        return Failure(str(failure.code), str(failure.message), details, failure.hint, None)
    except (TypeError, ValueError) as unwritable:
        return report(unwritable)


def _expected(error: BaseException) -> ToolError | None:
    if isinstance(error, HTTPError):
        details = {"status": error.code, "body": error.read(QUOTED_BYTES).decode(errors="replace")}
        message = f"{error.url.partition('?')[0]} answered with status {error.code}"
        return ToolError(STATUS_CODES.get(error.code, "http_error"), message, details=details)
    return error if isinstance(error, ToolError) else None


def _unexpected(error: BaseException) -> ToolError:
    trace = "".join(traceback.format_exception(error))
    for mounted, shown in _own_files.items():
        trace = trace.replace(f'"{mounted}"', f'"{shown}"')
    # What a plugin prints reaches the host's log and not the client.
    sys.stderr.write(MOUNT.sub("", trace))

    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    places = [f" (at {_own_files[file]}:{line})" for file, line in frames if file in _own_files]
    return ToolError("internal_error", f"{type(error).__name__}: {error}{places[-1] if places else ''}")
