"""Serving the page: where it listens, and who may reach it."""

import errno
import re
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import uvicorn

from fewask.core.errors import FewaskError
from fewask.project import Project
from fewask.web.app import make_app
from fewask.web.guard import is_loopback

USUAL_PORT = 8765


def serve(
    project: Project,
    announce: Callable[[str], None],
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    token: str | None = None,
    browser: bool = True,
    **settings: Any,
) -> None:
    """Serve the page until interrupted. `announce` is given its link; `settings` go to `make_app`."""
    token = token_for(host, token)
    app = make_app(project, token=token, **settings)
    config = uvicorn.Config(
        app, log_level="warning", ws="none", proxy_headers=False, timeout_keep_alive=75, timeout_graceful_shutdown=2
    )
    with listening(host, port) as listener, suppress(KeyboardInterrupt):
        announce(link := link_to(host, listener.getsockname()[1], token))
        if browser:  # a browser in the terminal would not return
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        uvicorn.Server(config).run([listener])


def token_for(host: str, given: str | None) -> str | None:
    """Any address but loopback always has a token: the one given, or else a new one."""
    if given and not re.fullmatch(r"[\w.~-]{16,200}", given, re.ASCII):
        raise FewaskError("A token is 16 to 200 letters, digits, dots, dashes or underscores. Give one, or none.")
    return given or (None if is_loopback(host) else secrets.token_urlsafe(24))


def link_to(host: str, port: int, token: str | None) -> str:
    """The token is in the fragment, which a browser sends to nobody."""
    name = socket.gethostname() if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{name}:{port}/" + (f"#token={token}" if token else "")


def listening(host: str, port: int | None) -> socket.socket:
    """A socket on this port. With `None`, on the usual one, or on any if that is taken."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise FewaskError(f"Cannot listen on {host}: {error.strerror}. Check --host and --port.") from None
        if port is None:
            return listening(host, 0)
        raise FewaskError(f"Port {port} is in use. Stop what runs there, or choose another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply's body waits 40 ms behind its head
    return listener
