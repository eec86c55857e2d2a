"""What the host gives a tool during a call."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, cast

from componentize_py_types import Err
from wit_world.imports import host

from ._error import ToolError
from ._json import dump
from ._shape import INPUT


@dataclass(frozen=True)
class Caller:
    """Who is calling, as verified by the host."""

    subject: str
    scopes: list[str]


@dataclass(frozen=True)
class Connection:
    """A service that the operator has connected. The host adds its credentials to each request under `url`."""

    url: str
    auth_type: str
    token: str | None
    """Present only where the operator chose to reveal it."""


class Ext:
    """A durable map from strings to JSON, private to one plugin and one caller.

    It raises `ToolError` with the code `quota_exceeded`, `unavailable` or `invalid_params`.
    """

    def __init__(self, store: host.Store) -> None:
        self._store = store

    def get(self, key: str, default: object = None) -> Any:
        """The value under `key`, or else `default`."""
        stored = _ask(self._store.get, key)
        return default if stored is None else json.loads(stored)

    def set(self, key: str, value: object) -> None:
        """Stores `value` under `key`, whatever was there."""
        _ask(self._store.set, key, dump(value))

    def delete(self, key: str) -> None:
        """Removes `key`, if it is there."""
        _ask(self._store.delete, key)

    def keys(self, prefix: str = "") -> Iterator[str]:
        """The keys that start with `prefix`, in order, fetched a page at a time."""
        after = None
        while page := _ask(self._store.keys, prefix, after):
            yield from page
            after = page[-1]

    def update[T](self, key: str, change: Callable[[Any], T], default: object = None) -> T:
        """Stores and returns what `change` makes of the value, or of `default` where there is none.

        No concurrent write is lost: where another call gets in between, `change` runs again.
        """
        while True:
            old = _ask(self._store.get, key)
            new = change(json.loads(dump(default) if old is None else old))
            if _ask(self._store.swap, key, old, dump(new)):
                return new


class Context:
    """The `_appContext` of one call. A tool gets it by having a parameter of this type."""

    def __init__(self, given: host.AppContext) -> None:
        self._given = given
        self._deadline = time.monotonic() + given.time_left_ms / 1000
        self.request_id: str = given.request_id
        self.caller = Caller(given.caller.subject, given.caller.scopes)
        self.ext = Ext(given.ext)

    @property
    def client(self) -> Any:
        """`protocolVersion`, `capabilities` and `info`, as the client reports them."""
        return json.loads(self._given.client)

    @property
    def traceparent(self) -> str | None:
        """The W3C trace context of the call."""
        return cast("str | None", json.loads(self._given.extra).get("traceparent"))

    @property
    def time_left(self) -> float:
        """Seconds until the host ends this call."""
        return max(0.0, self._deadline - time.monotonic())

    def settings[T](self, declared: type[T]) -> T:
        """The operator's settings, as the class that is marked `@settings`."""
        return cast("T", INPUT.of(declared).load(json.loads(self._given.settings)))

    def connection(self, name: str) -> Connection:
        """The connection of this name, which the operator must have granted."""
        for connection in self._given.connections:
            if connection.name == name:
                return Connection(connection.url, connection.auth_type, connection.token)
        hint = "Ask the operator to grant it with `toolbay grant`."
        raise ToolError("denied", f"This plugin has no connection named `{name}`.", hint=hint)

    def log(self, level: Literal["debug", "info", "warning", "error"], message: object) -> None:
        """Writes to the host's log, and to a client that asked for this level."""
        host.log(host.Level[level.upper()], str(message))

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Tells the client how far the call has come. `done` must rise."""
        host.progress(float(done), None if total is None else float(total), message)


def _ask[T](method: Callable[..., T], key: str, *arguments: str | None) -> T:
    # The bindings trap on a value of the wrong type, which would leave no traceback.
    if not isinstance(key, str):
        raise TypeError(f"a key must be a str, not {type(key).__name__}")
    try:
        return method(key, *arguments)
    except Err as error:
        failure = error.value
        details = failure.details and json.loads(failure.details)
        raise ToolError(failure.code, failure.message, hint=failure.hint, details=details) from None
