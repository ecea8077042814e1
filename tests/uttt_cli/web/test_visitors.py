"""The limits on the page's visitors, with a study that does only what a test says."""

import contextlib
import threading

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.uttt_env.bridge.tools import WAIT, Peer, quick_server, until
from uttt_cli.web import visitors
from uttt_env import InputError


class ScriptedStudy:
    def __init__(self):
        self.stops = []

    def offer(self):
        return {}

    def needs_search(self, question):
        return question["ask"] in ("wait", "count")

    def answer(self, question, stop):
        if question["ask"] == "wait":
            self.stops.append(stop)
            stop.wait(WAIT)
        while question["ask"] == "count":
            yield {"thread": threading.get_ident()}
        if question["ask"] == "fail":
            raise InputError("no such thing")
        yield {"echo": question["ask"]}


@contextlib.contextmanager
def visiting():
    study = ScriptedStudy()
    with quick_server(study=visitors.Visitors(study)) as server, visitor_of(server) as visitor:
        yield server, study, visitor


def visitor_of(server):
    visitor = Peer(server.url + "/study")
    visitor.receive_until(lambda message: message["type"] == "table")
    return visitor


def test_a_search_holds_up_neither_the_table_nor_a_question_about_the_rules():
    with visiting() as (server, study, visitor):
        visitor.send(id=1, ask="wait")
        until(lambda: study.stops)
        visitor.send(id=2, ask="rules")
        assert visitor.receive() == {"type": "answer", "id": 2, "echo": "rules"}
        with Peer(server.url, "agent") as one, Peer(server.url, "agent") as two:
            one.move(40)
            two.receive_until(lambda state: state["board"][4][4])
            assert visitor.receive_until(lambda message: message["type"] == "table")["in_use"]
        assert not study.stops[0].is_set()


@pytest.mark.parametrize("how", ["withdraws", "asks anew", "leaves"])
def test_a_search_is_stopped_when_its_visitor_moves_on(how):
    with visiting() as (_, study, visitor):
        visitor.send(id=1, ask="wait")
        until(lambda: study.stops)
        if how == "leaves":
            visitor.socket.close()
        else:
            visitor.send(id=1, ask="nothing" if how == "withdraws" else "rules")
        assert study.stops[0].wait(WAIT)


def test_visitors_take_turns_on_one_thread():
    with visiting() as (server, _, first), visitor_of(server) as second:
        threads = set()
        for visitor in first, second:
            visitor.send(id=1, ask="count")
            threads.add(visitor.receive()["thread"])
        assert len(threads) == 1


def test_a_bad_question_gets_its_reason():
    with visiting() as (_, _, visitor):
        visitor.send(id=[], ask="rules")
        visitor.send(id=1, ask="fail")
        assert visitor.receive() == {"type": "error", "id": 1, "error": "no such thing"}


def test_a_question_too_many_is_refused_at_once():
    with visiting() as (_, _, visitor):
        for number in range(visitors.MAX_QUESTIONS + 1):
            visitor.send(id=number, ask="wait")
        assert visitor.receive() == {"type": "busy", "id": visitors.MAX_QUESTIONS}


@pytest.mark.parametrize("texts", [["", "", ""], ["x" * 1000, ""]], ids=["many", "long"])
def test_questions_that_come_too_fast_are_refused(monkeypatch, texts):
    monkeypatch.setattr(visitors, "BURST", 2)
    monkeypatch.setattr(visitors, "RATE", 0)
    with visiting() as (_, _, visitor):
        for number, text in enumerate(texts, 1):
            visitor.send(id=number, ask="rules", text=text)
        assert visitor.receive_until(lambda reply: reply["type"] == "busy")["id"] == len(texts)


def test_a_visitor_too_many_and_a_page_from_another_host_are_refused(monkeypatch):
    monkeypatch.setattr(visitors, "MAX_VISITORS", 1)
    with visiting() as (server, _, _):
        with pytest.raises(ConnectionClosed, match="1013"):
            visitor_of(server)
        with pytest.raises(InvalidStatus, match="403"):
            Peer(server.url + "/study", origin="http://a.example")
