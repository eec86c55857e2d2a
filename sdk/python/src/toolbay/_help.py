"""Extended help for a tool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ._json import dump


@dataclass(frozen=True)
class Example:
    """A sample call. `toolbay check` holds it to the schema, and `toolbay test` runs it if the tool is read-only."""

    description: str
    arguments: Mapping[str, object]
    expected_result: str | None = None


@dataclass(frozen=True, kw_only=True)
class Help:
    """What `get_tool_help` tells a model beyond the description. It is sent only on request."""

    when_to_use: str | None = None
    when_not_to_use: str | None = None
    examples: Sequence[Example] = ()
    common_patterns: Sequence[str] = ()
    troubleshooting: Mapping[str, str] = field(default_factory=dict)
    """Each problem, with its solution."""
    parameter_details: Mapping[str, str] = field(default_factory=dict)


def extended_info(help: Help) -> str:
    remedies = [{"problem": problem, "solution": solution} for problem, solution in help.troubleshooting.items()]
    return dump(vars(help) | {"troubleshooting": remedies})
