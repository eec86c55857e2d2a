"""Carries `urllib.request` over `wasi:http`, since a plugin has no sockets."""

import urllib.request
from collections.abc import Iterable
from contextlib import suppress
from http.client import HTTPMessage, responses
from io import BytesIO
from typing import cast
from urllib.error import URLError
from urllib.request import Request
from urllib.response import addinfourl

from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, streams
from wit_world.imports import wasi_http_types as wasi

from ._error import ToolError

# WASI takes no more in one blocking write.
WRITE_SIZE = 4096
READ_SIZE = 1 << 20
# urllib adds these, but they belong to the connection, which is the host's.
HOSTS_HEADERS = {"host", "connection", "transfer-encoding"}


class RequestError(ToolError, URLError):
    """Caught as urllib's own error, and reported with a code where it is not."""

    def __init__(self, request: Request, code: str, what: str) -> None:
        super().__init__(code, f"{request.get_method()} {request.full_url.partition('?')[0]} {what}.")


class Handler(urllib.request.AbstractHTTPHandler):
    def http_open(self, request: Request) -> addinfourl:
        try:
            response = _exchange(request)
        except Err as error:
            raise RequestError(request, *_explain(error.value)) from None
        # urllib reads the reason phrase from an attribute that this class does not declare.
        vars(response)["msg"] = responses.get(response.status or 0, "")
        return response

    https_open = http_open
    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_


def install() -> None:
    opener = urllib.request.OpenerDirector()
    for handler in (
        Handler,
        urllib.request.HTTPRedirectHandler,
        urllib.request.HTTPErrorProcessor,
        urllib.request.HTTPDefaultErrorHandler,
        urllib.request.UnknownHandler,
    ):
        opener.add_handler(handler())
    urllib.request.install_opener(opener)


def _exchange(request: Request) -> addinfourl:
    outgoing = _outgoing(request)
    body = outgoing.body()
    with outgoing_handler.handle(outgoing, _options(request)) as future:
        # A server may answer before it has read everything, and the answer says more than the failed write.
        with suppress(Err):
            _write(body, request.data)
        with future.subscribe() as ready:
            ready.block()
        outcome = cast("Ok[Ok[wasi.IncomingResponse] | Err[wasi.ErrorCode]]", future.get()).value
    if isinstance(outcome, Err):
        raise outcome
    with outcome.value as response:
        headers = HTTPMessage()
        with response.headers() as fields:
            for name, value in fields.entries():
                headers[name] = value.decode("latin-1")
        return addinfourl(_read(response), headers, request.full_url, response.status())


def _outgoing(request: Request) -> wasi.OutgoingRequest:
    headers = [(name, str(value).encode()) for name, value in request.header_items()]
    try:
        outgoing = wasi.OutgoingRequest(
            wasi.Fields.from_list([header for header in headers if header[0].lower() not in HOSTS_HEADERS])
        )
        outgoing.set_method(wasi.Method_Other(request.get_method()))
        outgoing.set_scheme(wasi.Scheme_Https() if request.type == "https" else wasi.Scheme_Http())
        outgoing.set_authority(request.host)
        outgoing.set_path_with_query(f"/{request.selector.removeprefix('/')}")
    except Err:
        raise RequestError(request, "invalid_params", "has a method, URL or header that HTTP does not allow") from None
    return outgoing


def _options(request: Request) -> wasi.RequestOptions:
    options = wasi.RequestOptions()
    if isinstance(request.timeout, int | float):
        nanoseconds = max(0, int(request.timeout * 1e9))
        options.set_first_byte_timeout(nanoseconds)
        options.set_between_bytes_timeout(nanoseconds)
    return options


def _write(body: wasi.OutgoingBody, data: object) -> None:
    parts = [data] if isinstance(data, bytes | bytearray | memoryview) else cast("Iterable[bytes]", data or ())
    with body.write() as stream:
        for part in parts:
            for start in range(0, len(part), WRITE_SIZE):
                stream.blocking_write_and_flush(bytes(part[start : start + WRITE_SIZE]))
    wasi.OutgoingBody.finish(body, None)


def _read(response: wasi.IncomingResponse) -> BytesIO:
    received = BytesIO()
    with response.consume() as body, body.stream() as stream:
        try:
            while True:
                received.write(stream.blocking_read(READ_SIZE))
        except Err as end:
            failure = end.value
    if isinstance(failure, streams.StreamError_LastOperationFailed):
        raise Err(wasi.http_error_code(failure.value) or wasi.ErrorCode_HttpResponseIncomplete())
    received.seek(0)
    return received


def _explain(error: wasi.ErrorCode) -> tuple[str, str]:
    match error:
        case wasi.ErrorCode_HttpRequestDenied():
            return "denied", "was denied by the host"
        case wasi.ErrorCode_ConnectionReadTimeout():
            return "timeout", "got no whole reply in time"
        case wasi.ErrorCode_ConnectionRefused() | wasi.ErrorCode_ConnectionLimitReached():
            return "unavailable", "failed: the service could not be reached"
        case wasi.ErrorCode_HttpRequestBodySize() | wasi.ErrorCode_HttpResponseBodySize():
            return "too_large", "is over the host's limit on a body's size"
        case wasi.ErrorCode_InternalError(reason):
            return "http_error", f"failed: {reason}"
    return "http_error", f"failed: {type(error).__name__.removeprefix('ErrorCode_')}"
