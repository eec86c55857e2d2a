"""Write MCP tools as plain Python functions, and build them into a toolbay plugin."""

from ._context import Caller, Connection, Context, Ext
from ._error import ToolError
from ._help import Example, Help
from ._output import Media, Output
from ._registry import need, settings, tool

__all__ = [
    "Caller",
    "Connection",
    "Context",
    "Example",
    "Ext",
    "Help",
    "Media",
    "Output",
    "ToolError",
    "need",
    "settings",
    "tool",
]
