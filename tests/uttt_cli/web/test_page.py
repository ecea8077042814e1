"""The page for playing and analysing, in a real browser."""

import contextlib
import re

import pytest

from tests.helpers import DATA
from tests.uttt_env.bridge.browser import (
    PHONE,
    PHONE_ON_ITS_SIDE,
    assert_board_fits,
    assert_readable,
    button,
    cell,
    expect,
    expect_marks,
    press,
    status,
)
from tests.uttt_env.bridge.tools import port_of, quick_server, recorded_actions
from uttt_cli.web.api import PageApi
from uttt_cli.web.visitors import Visitors
from uttt_env import State
from uttt_env.bridge.client.mirror import Mirror
from uttt_env.bridge.protocol import empty_board
from uttt_env.records import GameRecord, read_records

STUDY = PageApi()
SAMPLES = DATA / "notations"
TICTACTOE = "play#v=1&game=tictactoe"
O_ERRS = f"{TICTACTOE}&moves=a1.b1.b2.c3.a3.a2.c1"  # only the centre holds against a corner


@pytest.fixture(scope="module")
def server():
    with quick_server(study=Visitors(STUDY)) as running:
        yield running


def moves(page):
    return page.locator("#moves button")


def start_game(page, sides, **menus):
    button(page, "New game").click()
    page.get_by_label(sides).check()
    for name, choice in menus.items():
        page.locator(f"#new-game [name={name}]").select_option(choice)
    button(page, "Play").click()


def paste(page, text):
    button(page, "Open").click()
    page.get_by_label("Game or position").fill(text)
    button(page, "Open text").click()


def test_a_game_against_a_level_has_hints_take_backs_and_resigning(visit, server):
    page = visit(server)
    expect(page.locator(".player .name")).to_have_text(["You", "Easy"])
    start_game(page, "I play O", kind="tictactoe")
    expect(page.locator(".player .name")).to_have_text(["Perfect", "You"])
    button(page, "Hint").click()
    expect(page.locator(".is-best")).to_have_text("Hint")
    page.locator(".is-best").click()
    expect(moves(page)).to_have_count(3)
    button(page, "Take back").click()
    expect(moves(page)).to_have_count(1)
    button(page, "Resign").click()
    button(page.get_by_role("dialog"), "Resign").click()
    expect(status(page)).to_have_text("You lose: O resigned")
    page.reload()
    expect(status(page)).to_have_text("You lose: O resigned")
    button(page, "Analyse game").click()
    expect(page.locator(".tallies .name")).to_have_text(["Perfect", "You"])
    expect(status(page)).to_have_text("X wins: O resigned")


def test_two_perfect_players_draw(visit, server):
    page = visit(server, f"{TICTACTOE}&mode=play&xlevel=Perfect&olevel=Perfect&moves=b2.a1.c3.c1")
    expect(status(page)).to_have_text("Draw")
    expect(moves(page)).to_have_count(9)


def test_two_people_play_isolation_by_keyboard(visit, server):
    page = visit(server)
    start_game(page, "Two people", kind="isolation")
    expect(page.locator("#board .cell")).to_have_count(49)
    for count, move in enumerate(["a1", "d4", "d4"], 1):
        press(page, *move, "Enter")
        expect(moves(page)).to_have_count(count)
    expect(cell(page, "e5")).to_have_attribute("aria-label", "e5, O")
    for move, why in [("a1", "a1 is blocked"), ("f7", "O cannot reach f7")]:
        press(page, *move, "Enter")
        expect(page.locator("#remark")).to_have_text(why)


@pytest.mark.parametrize(
    ("rules", "recording", "result"),
    [
        ("standard", "b", "Draw: no three boards in a row"),
        ("most_boards", "b", re.compile(r"X wins: \d boards to \d")),
        ("backend", "c", "Draw: three drawn boards in a row"),
    ],
)
def test_each_rule_set_ends_a_game_in_its_own_way(visit, server, rules, recording, result):
    *earlier, last = map(State.move_name, recorded_actions(recording))
    page = visit(server, f"play#v=1&mode=play&rules={rules}&moves={'.'.join(earlier)}")
    cell(page, last).click()
    expect(status(page)).to_have_text(result)


def test_a_game_outlasts_a_restart_of_the_server_and_a_closed_tab(visit):
    with quick_server(study=Visitors(STUDY)) as first:
        page = visit(first)
        cell(page, "ea").click()
        expect(moves(page)).to_have_count(2)
    expect(status(page)).to_contain_text("No connection")
    with quick_server(port=port_of(first), study=Visitors(STUDY)):
        page.locator(".cell[aria-disabled=false]").first.click()
        expect(moves(page)).to_have_count(4)
        played = moves(page).all_inner_texts()
        page.goto(page.url.partition("play")[0])
        expect(moves(page)).to_have_text(played)


def test_a_mistake_is_marked_and_its_better_move_can_be_tried_as_a_variation(visit, server):
    page = visit(server, O_ERRS)
    expect(page.locator(".tallies .O button").last).to_have_text("1 blunder")
    button(page, "Move 2, b1: blunder").click()
    expect(status(page)).to_have_text("O threw away a proven draw. Best was b2.")
    expect(page.locator("#value")).to_have_text("X wins")
    press(page, "ArrowLeft")
    expect(page.locator("#lines b")).to_have_text(["Draw", "X wins", "X wins"])
    expect(page.locator("#basis")).to_have_text("Proven")
    expect(cell(page, "b2")).to_have_text("Draw")
    cell(page, "b2").click()
    expect(page.locator(".variation button")).to_have_text(["b2"])
    cell(page, "c3").click()
    expect(page).to_have_url(re.compile(re.escape("moves=a1.b1(b2.c3)b2.c3.a3.a2.c1&at=9")))

    friend = visit(server, page.url.rpartition("/")[2])
    expect(friend.locator(".variation [aria-current=true]")).to_have_text("c3")
    button(friend, "Promote").click()
    expect(friend.locator("#moves > button")).to_have_text(["a1", "b2", "c3"])
    press(friend, "ArrowLeft", "ArrowDown", "Delete")
    expect(moves(friend)).to_have_text(["a1", "b2", "c3"])


def test_analysing_leaves_the_game_that_is_being_played_alone(visit, server):
    page = visit(server, f"{TICTACTOE}&mode=play&moves=a1")
    page.get_by_role("link", name="Analyse").click()
    expect(page.locator("#best")).to_be_visible()
    cell(page, "b2").click()
    expect(moves(page)).to_have_count(2)
    page.get_by_role("link", name="Play").click()
    expect(moves(page)).to_have_text(["a1"])
    page.go_back()
    expect(moves(page)).to_have_text(["a1", "b2"])


def test_games_and_positions_are_opened_in_any_notation(visit, server):
    page = visit(server, "play#analyse")
    page.get_by_role("switch").uncheck()
    for kind, other in [("game", "row-col"), ("position", "digits")]:
        paste(page, (SAMPLES / f"{kind}.{other}.txt").read_text())
        (record,) = read_records(SAMPLES / f"{kind}.letters.txt")
        expect_marks(page, list(record.states())[-1])
    button(page, "Open").click()
    page.keyboard.type("ee <b>ee</b>")
    press(page, "Control+Enter")
    expect(page.locator("#open-error")).to_contain_text("'<b>ee</b>' is not a move")


def test_a_game_is_copied_and_saved_and_a_file_of_games_opened(visit, server, tmp_path):
    name = "<img src=x>"
    page = visit(server, f"{O_ERRS}&x={name}", permissions=["clipboard-read", "clipboard-write"])
    button(page, "Share").click()
    button(page, "Copy").nth(1).click()
    assert page.evaluate("navigator.clipboard.readText()") == "a1 b1 b2 c3 a3 a2 c1"
    with page.expect_download() as download:
        button(page, "Save as a game record").click()
    (saved,) = read_records(download.value.path())
    assert (saved.winner, saved.players, len(saved.actions)) == (0, (name, "Player O"), 7)

    (tmp_path / "games.jsonl").write_text(download.value.path().read_text() * 2000, "utf-16")
    page = visit(server)
    button(page, "Open").click()
    page.locator("[type=file]").set_input_files(tmp_path / "games.jsonl")
    expect(page.locator("#games-heading")).to_contain_text("It is long, and begins with")
    page.get_by_text(f"2. {name} – Player O").first.click()
    expect(page.locator(".tallies .name").first).to_have_text(name)


def test_an_address_of_version_1_opens_and_is_written_the_same(visit, server):
    address = (DATA / "address-v1.txt").read_text().strip()
    page = visit(server, f"#{address}")
    expect(page.locator(".variation [aria-current=true]")).to_have_text("c3")
    assert page.url.endswith(f"/play#{address}")
    page.locator("#moves > button").last.click()
    expect(status(page)).to_have_text("O wins: X resigned")


def test_a_bad_address_gets_one_line_and_the_page_goes_on(visit, server):
    page = visit(server, "play#v=9")
    expect(page.get_by_role("alert")).to_contain_text("not one that this release can read")
    for address, why in [
        ("moves=ee.ee", "move 2 'ee' is not legal"),
        ("moves=ee)ea", "brackets among its moves do not match"),
        ("game=<i>", "unknown game '<i>'"),
        ("mode=play&olevel=az:checkpoint=x", "unknown level"),
        (f"start={'X' * 70_000}", "it is too long"),
    ]:
        page.evaluate("address => location.hash = address", f"v=1&{address}")
        expect(page.get_by_role("alert")).to_contain_text(why)
    cell(page, "ee").click()
    expect(moves(page)).to_have_count(2)


def test_a_watched_game_opens_for_analysis_with_its_opener_rules_and_names(visit, server):
    record = GameRecord(empty_board(1, "most_boards"), (40, 30), 0, "crash", players=("a", "b"))
    with contextlib.closing(Mirror(server.url)) as mirror:
        mirror.replay(record)
        page = visit(server)
        page.get_by_role("link", name="in use").click()
        page.get_by_role("link", name="Analyse game").click()
    expect(page.locator("#variant")).to_have_text("Ultimate · Most boards break a tie")
    expect(page.locator(".tallies .name")).to_have_text(["a", "b"])
    expect(status(page)).to_have_text("X wins: O crashed")
    expect_marks(page, list(record.states())[-1])


@pytest.mark.parametrize(
    ("phone", "scheme"), [(PHONE, "light"), (PHONE_ON_ITS_SIDE, "dark")], ids=["upright", "dark"]
)
def test_on_a_phone_the_board_fits_and_the_analysis_is_readable(visit, server, phone, scheme):
    page = visit(server, "play#analyse", color_scheme=scheme, **phone)
    cell(page, "ee").tap()
    expect(page.locator(".is-forced .is-rated")).to_have_count(3)
    assert_board_fits(page)
    assert_readable(page, ".is-rated, #lines :is(b, button), #moves button, #basis, nav a")
    button(page, "Rules").tap()
    expect(page.locator("#example .is-forced")).to_be_visible()
