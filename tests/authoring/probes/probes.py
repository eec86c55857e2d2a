"""Tools that reach the corners of the helper. `probes.js` has the same ones."""

import random
import secrets
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Literal
from urllib.request import Request, urlopen

from toolbay import Context, Example, Help, Media, Output, tool


@dataclass
class Tree:
    name: str
    children: "list[Tree]" = field(default_factory=list)


def count(tree):
    return 1 + sum(map(count, tree.children))


@tool(effect="read_only", renamed={"old_shapes": "2.0.0"})
def shapes(
    tree: Annotated[Tree, "A tree."],
    day: Annotated[date, "A day."],
    size: Annotated[Literal["small", "large"], "A size."] = "small",
    note: Annotated[str | None, "A note."] = None,
) -> dict[str, int | str]:
    """Read arguments of several kinds."""
    return {"nodes": count(tree), "year": day.year, "size": size, "note": note or "none"}


@tool(effect="read_only")
def crash() -> str:
    """Fail with an exception that nothing catches."""
    raise ValueError("out of tea")


@tool(effect="read_only")
def dice() -> list[str]:
    """Draw from each source of randomness."""
    return [str(random.random()), secrets.token_hex()]


@tool(effect="read_only")
def late() -> str:
    """Use a package that nothing has imported yet."""
    from xml.dom.minidom import parseString

    return parseString("<tea></tea>".encode("cp1252")).documentElement.toxml()


@tool(effect="read_only", help=Help(examples=[Example("Draw", {}, "A dot")], troubleshooting={"Blank": "Look closer"}))
def picture() -> Output[str]:
    """Return text with an image after it."""
    return Output("A dot", media=[Media("image/png", b"\x89PNG")])


@tool
def shelve(confirm: Annotated[bool, "Whether to."], key: Annotated[str, "A key."], context: Context):
    """Use each method of the store."""
    context.ext.set(key, {"confirm": confirm})
    context.ext.set("shelf/gone", 1)
    context.ext.delete("shelf/gone")
    return {"keys": list(context.ext.keys("shelf/")), "value": context.ext.get(key)}


@tool(effect="write")
def send(url: Annotated[str, "Where to."], body: Annotated[str, "What to post."] = ""):
    """Make a request and return the reply."""
    with urlopen(Request(url, body.encode() or None, {"X-Probe": "sent"}), timeout=20) as response:
        return {"status": response.status, "seen": response.headers["X-Seen"], "body": response.read().decode()}
