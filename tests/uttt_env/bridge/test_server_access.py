"""Whom the server lets in, and what it serves them."""

import contextlib
import http.client

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.uttt_env.bridge.tools import (
    WAIT,
    Peer,
    close_code,
    quick_server,
    table,
)
from uttt_env.bridge.server import connections
from uttt_env.bridge.server import http as handler
from uttt_env.bridge.server.server import MAX_MESSAGE


def test_an_oversized_message_closes_its_connection():
    with table() as (_, one, _):
        with contextlib.suppress(ConnectionClosed):
            one.socket.send(" " * (MAX_MESSAGE + 1))
        assert close_code(one) == 1009


def test_connections_are_limited_and_viewers_cannot_crowd_out_agents(monkeypatch):
    monkeypatch.setattr(connections, "MAX_WATCHERS", 1)
    monkeypatch.setattr(handler, "MAX_CONNECTIONS", 3)
    with quick_server() as server, Peer(server.url, "frontend") as page:
        page.receive()
        assert close_code(Peer(server.url + "/viewer")) == 1013
        full = pytest.raises(InvalidStatus, match="503")
        with Peer(server.url, "agent"), Peer(server.url, "agent"), full:
            Peer(server.url)


def test_a_client_that_never_greets_is_let_go(monkeypatch):
    monkeypatch.setattr(connections, "GREETING_TIME", 0.05)
    with quick_server() as server:
        assert close_code(Peer(server.url)) == 1000


@pytest.mark.parametrize("origin", ["http://localhost:8080", "http://127.0.0.1:8080"])
def test_the_backends_own_page_is_let_in(origin):
    with quick_server() as server, Peer(server.url, "frontend", origin=origin) as page:
        assert page.receive()["type"] == "update"


@pytest.mark.parametrize("origin", ["http://a.example", "http://localhost.example", "null", "//["])
def test_pages_from_other_hosts_are_refused(origin):
    with quick_server() as server, pytest.raises(InvalidStatus, match="403"):
        Peer(server.url, origin=origin)


def test_a_page_opened_as_a_file_is_let_in_only_by_the_flag_that_its_refusal_names(caplog):
    with quick_server() as server, pytest.raises(InvalidStatus) as refusal:
        Peer(server.url, origin="null")
    assert b"--allow-file-pages" in refusal.value.response.body
    assert "--allow-file-pages" in caplog.text
    with quick_server(allow_file_pages=True) as server:
        with Peer(server.url, "frontend", origin="null") as page:
            assert page.receive()["type"] == "update"
        with pytest.raises(InvalidStatus, match="403"):
            Peer(server.url, origin="http://a.example")


def status_of(server, path, **headers):
    with contextlib.closing(http.client.HTTPConnection(server.url[5:], timeout=WAIT)) as link:
        link.request("GET", path, headers=headers)
        return link.getresponse().status


@pytest.mark.parametrize(
    ("page", "host", "is_refused"),
    [
        ("192.0.2.7", "192.0.2.7", False),
        ("192.0.2.8", "192.0.2.7", True),
        ("a.example", "a.example", True),
    ],
)
def test_a_page_must_name_this_machine_as_its_host(page, host, is_refused):
    headers = {"Upgrade": "websocket", "Origin": f"http://{page}:8080", "Host": f"{host}:8765"}
    with quick_server() as server:
        assert (status_of(server, "/", **headers) == 403) == is_refused


def test_only_the_viewers_files_are_served_and_only_on_loopback():
    with quick_server() as server:
        assert server.url.startswith("ws://127.0.0.1:")
        for path in ["/", "/?a=1", "/table", "/viewer.js", "/shared/board.js"]:
            assert status_of(server, path) == 200
        for path in ["/../server.py", "/http.py", "/shared", "/shared/../icon.svg", "/play"]:
            assert status_of(server, path) == 404
