"""The page loses no game: with two tabs, a slow link, double clicks and the browser's Back."""

import contextlib
import re
import time

import pytest

from tests.helpers import DATA
from tests.uttt_env.bridge.browser import PHONE, button, cell, expect, press, status
from tests.uttt_env.bridge.tools import quick_server
from uttt_cli.web.api import PageApi
from uttt_cli.web.levels import own_policies
from uttt_cli.web.visitors import Visitors
from uttt_env.errors import InputError
from uttt_env.records import read_records

TICTACTOE = "play#v=1&game=tictactoe"
TWO_PEOPLE = f"{TICTACTOE}&mode=play&moves=a1.b1"


@pytest.fixture(scope="module")
def server():
    with contextlib.ExitStack() as stack:
        api = PageApi(0, *own_policies(["mine=mcts:simulations=77"], 0, stack))
        yield stack.enter_context(quick_server(study=Visitors(api)))


def moves(page):
    return page.locator("#moves button")


def recent(page):
    button(page, "Open").click()
    rows = page.locator("#games span").all_inner_texts()
    press(page, "Escape")
    return rows


def saved_record(page):
    button(page, "Share").click()
    with page.expect_download() as download:
        button(page, "Save as a game record").click()
    press(page, "Escape")
    return next(read_records(download.value.path()))


class SlowLink:
    """Keeps the page's questions back while it is `held`, and notes all that the server sends."""

    def __init__(self, page):
        self.held, self.received = None, []
        page.route_web_socket(re.compile("study"), self._connect)
        page.reload()

    def _connect(self, socket):
        self._server = socket.connect_to_server()
        socket.on_message(
            lambda sent: self._server.send(sent) if self.held is None else self.held.append(sent)
        )
        self._server.on_message(lambda sent: self.received.append(sent) or socket.send(sent))

    def release(self):
        held, self.held = self.held, None
        for sent in held:
            self._server.send(sent)


def test_a_stale_tab_never_replaces_the_game_that_another_has_played_on(visit, server):
    first = visit(server, TWO_PEOPLE)
    expect(moves(first)).to_have_count(2)
    second = first.context.new_page()
    second.goto(first.url)
    expect(moves(second)).to_have_count(2)
    for count, move in enumerate(["c1", "b2"], 3):
        cell(first, move).click()
        expect(moves(first)).to_have_count(count)
    first.close()
    button(second, "Previous move").click()
    button(second, "Last position").click()
    cell(second, "c3").click()
    expect(moves(second)).to_have_count(3)
    button(second, "New game").click()
    button(second, "Play").click()
    expect(moves(second)).to_have_count(0)
    assert [row.split(" · ")[1] for row in recent(second)] == ["3 moves", "4 moves"]


def test_a_reload_keeps_the_moves_that_another_tab_took_back(visit, server):
    first = visit(server, TWO_PEOPLE)
    expect(moves(first)).to_have_count(2)
    second = first.context.new_page()
    second.goto(first.url)
    button(second, "Take back").click()
    expect(moves(second)).to_have_count(1)
    first.reload()
    expect(moves(first)).to_have_count(2)
    assert [row.split(" · ")[1] for row in recent(first)] == ["2 moves", "1 move"]


def test_an_agent_that_fails_pauses_the_game(visit):
    def broken(observation):
        raise InputError("no weights")

    with quick_server(study=Visitors(PageApi(0, {"mine": broken}))) as server:
        page = visit(server, "play#v=1&mode=play&xlevel=mine")
        expect(page.get_by_role("alert")).to_contain_text("no weights")
        expect(button(page, "Go on")).to_be_visible()


def test_a_deletion_can_be_undone_and_a_double_click_deletes_once(visit, server):
    page = visit(server, f"{TICTACTOE}&moves=a1.b1(b2)c3&at=4")
    button(page, "Delete").dblclick()
    expect(moves(page)).to_have_text(["a1", "b1", "c3"])
    press(page, "Delete")
    expect(moves(page)).to_have_count(0)
    assert "3 moves" in recent(page)[0]
    button(page, "Undo").click()
    press(page, "Control+z")
    expect(moves(page)).to_have_text(["a1", "b1", "b2", "c3"])
    press(page, "y")
    expect(moves(page)).to_have_count(3)


def test_a_result_and_an_opening_stay_with_the_game_whatever_is_tried(visit, server):
    address = (DATA / "address-v2.txt").read_text().strip()
    page = visit(server, f"#{address}")
    expect(status(page)).to_have_text("X wins: O ran out of time")
    assert page.url.endswith(f"/play#{address}")
    expect(page.locator("#moves [data-value='X wins']").first).to_have_attribute("data-mark", "")
    press(page, "End", "Delete")
    expect(moves(page)).to_have_count(3)
    record = saved_record(page)
    assert (record.ending, record.winner, record.opening) == ("timeout", 0, 2)


def test_a_late_answer_does_not_undo_a_take_back_or_a_resignation(visit, server):
    page = visit(server, TWO_PEOPLE)
    link = SlowLink(page)
    expect(moves(page)).to_have_count(2)
    link.held = []
    cell(page, "c1").click()
    expect(status(page)).to_have_text("Playing c1…")
    button(page, "Take back").click()
    cell(page, "c2").click()
    button(page, "Resign").click()
    button(page.get_by_role("dialog"), "Resign").click()
    link.release()
    record = saved_record(page)  # whose answer comes after the late ones
    assert (len(record.actions), record.winner) == (2, 1)
    expect(moves(page)).to_have_count(2)
    expect(status(page)).to_have_text("O wins: X resigned")


def test_back_leads_to_the_game_as_it_now_is_and_an_old_game_keeps_its_date(visit, server):
    page = visit(server, TWO_PEOPLE)
    page.clock.set_fixed_time("2020-02-02")
    for count, move in enumerate(["c1", "b2"], 3):
        page.get_by_role("link", name="Analyse").click()
        expect(page.locator("#best")).to_be_visible()
        page.get_by_role("link", name="Play").click()
        expect(button(page, "Resign")).to_be_visible()
        cell(page, move).click()
        expect(moves(page)).to_have_count(count)
    page.clock.set_fixed_time("2021-02-02")
    page.go_back()
    expect(page.locator("#best")).to_be_visible()
    page.go_back()
    expect(button(page, "Resign")).to_be_visible()
    expect(moves(page)).to_have_count(4)
    (played,) = [row for row in recent(page) if row.startswith("Played")]
    assert "2020" in played and "4 moves" in played


def test_a_second_hint_is_given_and_a_pause_lasts(visit, server):
    page = visit(server, TWO_PEOPLE)
    for _ in range(2):
        button(page, "Hint").click()
        expect(status(page)).to_contain_text("Try ")
    page = visit(server, "play#v=1&mode=play&xlevel=Easy&olevel=Easy")
    button(page, "Pause").click()
    page.reload()
    expect(status(page)).to_have_text("Paused")


def test_a_double_tap_on_play_makes_no_move_and_the_dialog_fits_320_px(visit, server):
    page = visit(server, "play", **PHONE | {"viewport": {"width": 320, "height": 568}})
    button(page, "New game").tap()
    page.get_by_label("Two people").check()
    assert page.eval_on_selector("#new-game", "box => box.scrollWidth <= box.clientWidth")
    box = button(page, "Play").bounding_box()
    page.eval_on_selector("#board", "board => { board.onclick = () => window.wasTapped = true }")
    point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    browser, now = page.context.new_cdp_session(page), time.time()
    for step, points in enumerate(
        [[point], []] * 2
    ):  # with times of their own, however busy we are
        touch = {"type": "touchStart" if points else "touchEnd", "touchPoints": points}
        browser.send("Input.dispatchTouchEvent", touch | {"timestamp": now + step / 20})
    expect(status(page)).to_have_text("X to play in any open board")
    assert not page.evaluate("window.wasTapped")


def test_a_move_in_a_variation_is_marked_and_space_does_not_press_a_clicked_dot(visit, server):
    page = visit(server, f"{TICTACTOE}&moves=a1.b2(b1)c3.c1&at=5")
    expect(page.locator(".variation button")).to_have_attribute("data-mark", "blunder")
    button(page, "Move 4, c1: blunder").click()
    press(page, "ArrowLeft")
    expect(page.locator("#lines b").first).to_have_text("Draw")
    press(page, "Space")
    expect(page.locator(".variation [aria-current=true]")).to_be_visible()


def test_pasted_text_is_read_as_its_own_game_and_clears_an_old_error(visit, server):
    page = visit(server, f"{TICTACTOE}&moves=a1")
    page.evaluate("location.hash = 'v=1&moves=zz'")
    expect(page.locator("#notice")).to_contain_text("could not be opened")
    for text, variant in [
        ("4 4\n3 5", "Ultimate · Most boards break a tie"),
        ("a1 g7", "Isolation"),
        ("localhost:8765/play#v=1&moves=ee", "Ultimate · Standard rules"),
    ]:
        button(page, "Open").click()
        page.get_by_label("Game or position").fill(text)
        button(page, "Open text").click()
        expect(page.locator("#variant")).to_have_text(variant)
    expect(page.locator("#notice")).to_be_empty()


def test_ones_own_agent_plays_and_analyses_under_its_label_alone(visit, server):
    page = visit(server, "play")
    link = SlowLink(page)
    button(page, "New game").click()
    page.locator("[name=olevel]").select_option("mine")
    button(page, "Play").press("Enter")
    expect(page.locator(".player .name")).to_have_text(["You", "mine"])
    cell(page, "ee").click()
    expect(moves(page)).to_have_count(2)
    button(page, "Analyse game").click()
    page.get_by_label("Analyst").select_option("mine")
    expect(page.locator("#basis")).to_have_text("Estimate")
    expect(page.locator("#lines li")).to_have_count(3)
    assert not [sent for sent in link.received if "simulations" in sent]
