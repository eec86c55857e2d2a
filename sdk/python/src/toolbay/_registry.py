"""What the plugin declares as it is imported. A component holds one plugin, so there is one registry."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal, TypedDict, Unpack, get_type_hints, overload

from wit_world.exports import tools

from ._context import Context
from ._error import ToolError
from ._help import Help, extended_info
from ._json import dump
from ._output import finish, output_schema
from ._shape import ABSENT, INPUT, Member


class Options(TypedDict, total=False):
    effect: Literal["read_only", "write", "destructive"]
    idempotent: bool
    name: str
    title: str
    category: str
    help: Help
    renamed: Mapping[str, str]


class Tool:
    def __init__(self, function: Callable[..., object], options: Options) -> None:
        if unknown := sorted(options.keys() - Options.__optional_keys__):
            raise TypeError(f"@tool has no option `{unknown[0]}`. Use {', '.join(sorted(Options.__optional_keys__))}")
        effect = options.get("effect", "destructive")
        if effect.upper() not in tools.Effect.__members__:
            raise ValueError(f"`{effect}` is no effect. Use read_only, write or destructive")
        if inspect.iscoroutinefunction(function):
            raise TypeError(f"`{function.__name__}` is async. Use `def`: each call has an instance to block in")

        hints = get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters.values()
        self._function = function
        self._contexts = [it.name for it in parameters if hints.get(it.name) is Context]
        self._input = INPUT.object(_member(it, hints) for it in parameters if it.name not in self._contexts)
        output = output_schema(hints.get("return", Any))
        self.definition = tools.Tool(
            name=options.get("name", function.__name__),
            title=options.get("title"),
            description=inspect.getdoc(function) or "",
            input_schema=dump(self._input.schema),
            output_schema=None if output is None else dump(output),
            effect=tools.Effect[effect.upper()],
            idempotent=options.get("idempotent", False),
            category=options.get("category"),
            help=extended_info(options["help"]) if "help" in options else None,
            deprecated=None,
            extra=None,
        )

    def call(self, arguments: object, context: Context) -> tools.Output:
        try:
            keywords = self._input.load(arguments)
        except ValueError as reason:
            raise ToolError("invalid_params", str(reason)) from None
        returned = self._function(**keywords, **dict.fromkeys(self._contexts, context))
        return finish(returned, has_schema=self.definition.output_schema is not None)


TOOLS: dict[str, Tool] = {}
_declared = tools.Manifest(version="", description="", tools=[], needs=[], settings_schema=None, extra=None)


@overload
def tool[F: Callable[..., object]](function: F, /) -> F: ...
@overload
def tool[F: Callable[..., object]](**options: Unpack[Options]) -> Callable[[F], F]: ...
def tool(function: Callable[..., object] | None = None, /, **options: Unpack[Options]) -> object:
    """Serves a function as a tool. Its docstring is the description, and its type hints are the schemas.

    A tool that states no `effect` counts as destructive. `renamed` maps each former name, which keeps
    working, to the version that drops it.
    """
    if function is None:
        return lambda function: tool(function, **options)  # type: ignore[call-overload]
    if not callable(function):
        raise TypeError(f"@tool takes its options by name, as in @tool(effect={function!r})")
    served = Tool(function, options)
    current = served.definition
    retired = [
        replace(current, name=name, deprecated=tools.Deprecation(current.name, removed_in, None))
        for name, removed_in in options.get("renamed", {}).items()
    ]
    for definition in (current, *retired):
        if TOOLS.setdefault(definition.name, served) is not served:
            raise ValueError(f"two tools are named `{definition.name}`. Rename one")
        _declared.tools.append(definition)
    return function


def need(
    kind: Literal["dir", "writable-dir", "tmp", "host", "connection", "env"],
    target: str,
    reason: str,
    *,
    optional: bool = False,
) -> None:
    """Asks for a path, host, connection or variable. The operator reads the reason in `toolbay grant`."""
    _declared.needs.append(tools.Need(kind, target, reason, optional, None))


def settings[T](declared: type[T]) -> type[T]:
    """Marks the dataclass or TypedDict that the operator's settings must fit."""
    if _declared.settings_schema is not None:
        raise ValueError("two classes are marked @settings. Merge them")
    _declared.settings_schema = dump(INPUT.of(declared).schema)
    return declared


def manifest(version: str, description: str) -> tools.Manifest:
    if not TOOLS:
        raise ValueError("the plugin has no tool. Mark a function in src/plugin.py with @tool")
    return replace(_declared, version=version, description=description)


def _member(parameter: inspect.Parameter, hints: Mapping[str, Any]) -> Member:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(f"`{parameter}` can't be passed by name. Give the tool one named parameter for each argument")
    if parameter.name not in hints:
        raise TypeError(f"`{parameter.name}` has no type hint. Add one, since the schema is made from it")
    return Member(parameter.name, hints[parameter.name], parameter.default is ABSENT, parameter.default)
