"""What every request must pass before the page's server looks at it."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

BODY_BYTES = 1_000_000
"""Room for an answer about each of the 50,000 labels that a project can have."""
HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


def is_loopback(host: str | None) -> bool:
    """Whether this name or address can only mean the machine itself."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Guard:
    """Keeps out other sites in the same browser, and with a `token` everyone who lacks it.

    project: the project's own name for itself. A page that was opened on another project at this address is refused.
    """

    def __init__(self, app: ASGIApp, project: str, token: str | None) -> None:
        self._app, self._project, self._token = app, project, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] == "http" and (refusal := self._refusal(scope, Headers(scope=scope))):
            await JSONResponse({"error": refusal[1]}, refusal[0])(scope, receive, guarded)
        else:
            await self._app(scope, receive, guarded)

    def _refusal(self, scope: Scope, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "")
        # Another site can point a name of its own at this machine. It cannot know the token.
        if not self._token and not is_loopback(_hostname(host)):
            return 403, "This page answers only at localhost. To serve it under another name, start it with a token."
        if not scope["path"].startswith("/api/") and scope["method"] in ("GET", "HEAD"):
            return None  # the page's own files, which hold nothing of the project
        foreign = headers.get("origin") not in (None, f"http://{host}", f"https://{host}")
        if foreign or headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            return 403, "This request comes from another site. Open the page at its own address."
        given = headers.get("authorization", "").encode("latin-1")
        if self._token and not secrets.compare_digest(given, f"Bearer {self._token}".encode()):
            return 401, "This page needs its token. Open the whole link that `fewask label` printed."
        if headers.get("x-fewask-project", self._project) != self._project:
            return 409, "Another project is now served at this address. Start the earlier one again, or reload."
        return None if scope["method"] in ("GET", "HEAD") else _body_refusal(headers)


def _body_refusal(headers: Headers) -> tuple[int, str] | None:
    """No form on another site can send JSON. The server reads no more than the stated length."""
    if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        return 415, "Send the request as application/json."
    length = headers.get("content-length", "")
    if "transfer-encoding" in headers or not length.isdecimal():
        return 411, "State the request's length in Content-Length."
    if len(length) > 10 or int(length) > BODY_BYTES:
        return 413, f"The request is past the limit of {BODY_BYTES:,} bytes. Shorten it."
    return None


def _hostname(host: str) -> str | None:
    try:
        return None if "@" in host else urlsplit(f"//{host}").hostname
    except ValueError:
        return None
