"""HTTP in front of the game: the pages' files, and which pages may connect."""

import contextlib
import ipaddress
import logging
import socket
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

from websockets.asyncio.server import ServerConnection
from websockets.datastructures import Headers
from websockets.http11 import Request, Response

MAX_CONNECTIONS = 600
_FOLDER = Path(__file__).with_name("static")
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_POLICY = "default-src 'self'; connect-src 'self' ws: wss:; frame-ancestors 'none'"
_FILE_ORIGIN = "null"  # but any site can send it too, from a sandboxed frame
_FILE_REFUSAL = "A page opened as a file is refused; `uttt serve --allow-file-pages` lets it in"

_log = logging.getLogger(__name__)


class HttpHandler:
    def __init__(self, host: str, allow_file_pages: bool, play_files: Path | None) -> None:
        self._allows_file_pages, self._has_warned = allow_file_pages, False
        machine = socket.gethostname().lower()
        self._own_names = {host.lower(), machine, f"{machine}.local"}
        self._files = {
            file.relative_to(folder).as_posix(): file.read_bytes()
            for folder in filter(None, (_FOLDER, play_files))
            for kind in _TYPES
            for file in folder.rglob(f"*.{kind}")
        }
        self.home = "play" if play_files else "table"  # the page that the bare address shows

    def __call__(self, connection: ServerConnection, request: Request) -> Response | None:
        """The answer to a request, or None to let it open a WebSocket."""
        if "Upgrade" not in request.headers:
            name = request.path.partition("?")[0].removeprefix("/")
            name = name or self.home
            name = name if "." in name else f"{name}.html"
            return self._file(name) or connection.respond(HTTPStatus.NOT_FOUND, "Not found\n")
        hosts = [_host_in(f"//{host}") for host in request.headers.get_all("Host")]
        pages = set(request.headers.get_all("Origin"))
        if _FILE_ORIGIN in pages and not self._allows_file_pages:
            if not self._has_warned:  # a browser shows its user nothing of the answer
                _log.warning(_FILE_REFUSAL)
            self._has_warned = True
            return connection.respond(HTTPStatus.FORBIDDEN, f"{_FILE_REFUSAL}\n")
        if not all(self._is_own(_host_in(page), hosts) for page in pages - {_FILE_ORIGIN}):
            return connection.respond(HTTPStatus.FORBIDDEN, "Pages from other hosts are refused\n")
        if len(connection.server.connections) >= MAX_CONNECTIONS:
            return connection.respond(HTTPStatus.SERVICE_UNAVAILABLE, "Too many connections\n")
        return None

    def _file(self, name: str) -> Response | None:
        if name not in self._files:
            return None
        headers = {
            "Content-Type": f"{_TYPES[name.rpartition('.')[2]]}; charset=utf-8",
            "Content-Length": str(len(self._files[name])),
            "Content-Security-Policy": _POLICY,
            "Cache-Control": "no-cache",
            "Connection": "close",
        }
        return Response(HTTPStatus.OK, "OK", Headers(headers), self._files[name])

    def _is_own(self, page: str, hosts: list[str]) -> bool:
        """Whether a page comes from the host that it connects to, on whatever port.

        A name must also be one of this machine's, since any site can point its own name here.
        """
        with contextlib.suppress(ValueError):
            return ipaddress.ip_address(page).is_loopback or page in hosts
        return page == "localhost" or (page in hosts and page in self._own_names)


def _host_in(url: str) -> str:
    try:
        return urlsplit(url).hostname or "?"
    except ValueError:
        return "?"
