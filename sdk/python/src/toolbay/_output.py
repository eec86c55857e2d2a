"""What a tool returns, and how it becomes MCP's result."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from types import NoneType
from typing import Any, get_args, get_origin

from wit_world.exports import tools

from ._json import dump, plain
from ._shape import OUTPUT, Schema


@dataclass(frozen=True)
class Media:
    """An image or a sound, by its MIME type."""

    mime_type: str
    data: bytes


@dataclass(frozen=True)
class Output[T]:
    """A tool's value with a suggested next step, or with media. A tool that needs neither returns the value alone."""

    value: T
    hint: str | None = None
    media: Sequence[Media] = ()


def output_schema(hint: Any) -> Schema | None:
    """The schema of a result once `success` has been added to it. Text has none."""
    if (get_origin(hint) or hint) is Output:
        hint = next(iter(get_args(hint)), Any)
    if hint in (Any, str, None, NoneType):
        return None
    schema = OUTPUT.of(hint).schema
    if "type" not in schema:
        # Only the value shows whether it is an object or goes under `result`.
        schema = {"type": "object"}
    elif schema["type"] != "object":
        schema = {"type": "object", "properties": {"result": schema}, "required": ["result"]}
    # A map may have a key `success` of its own, with any value.
    success = {"type": "boolean"} if "properties" in schema else {}
    return schema | {
        "properties": {"success": success} | schema.get("properties", {}),
        "required": list(dict.fromkeys(["success", *schema.get("required", [])])),
    }


def finish(returned: object, *, has_schema: bool) -> tools.Output:
    output = returned if isinstance(returned, Output) else Output(returned)
    value, content = output.value, [_block(media) for media in output.media]
    if isinstance(value, str) and not has_schema:
        return tools.Output([tools.Content_Text(value), *content], None, output.hint, None)
    if value is None and not has_schema:
        return tools.Output(content, None if content else dump({"success": True}), output.hint, None)

    members = plain(value) if dataclasses.is_dataclass(value) else value
    structured = dump({"success": True} | (members if isinstance(members, dict) else {"result": value}))
    # The host repeats the value as text only where there is no other content.
    return tools.Output([tools.Content_Text(structured), *content] if content else [], structured, output.hint, None)


def _block(media: Media) -> tools.Content:
    match media.mime_type.partition("/")[0]:
        case "image":
            return tools.Content_Image(tools.Media(media.mime_type, bytes(media.data)))
        case "audio":
            return tools.Content_Audio(tools.Media(media.mime_type, bytes(media.data)))
    raise ValueError(f"`{media.mime_type}` is not media. Give an image/ or audio/ type")
