"""The viewer, in a real browser."""

import contextlib
import shutil
import threading

import pytest

from algorithms import make_policy
from tests.uttt_env.bridge.tools import WAIT, Peer, quick_server, recorded_actions
from uttt_env import State
from uttt_env.bridge.client.mirror import Mirror
from uttt_env.records import GameRecord

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
expect = playwright.expect
expect.set_options(timeout=1000 * WAIT)
X_WINS = tuple(recorded_actions("a2")[:17])
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield driver.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a server's page. A script error, or a request to anywhere else, fails the test."""
    contexts, faults = [], []

    def open_page(server, **options):
        address = server.url.replace("ws", "http")
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        page.on("response", lambda reply: reply.ok or faults.append(reply.url))
        page.goto(address)
        expect(page.locator("#connection")).to_have_text("backend rules")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@contextlib.contextmanager
def hosting(name="random", **options):
    with quick_server(**options) as server:
        thread = threading.Thread(target=server.run, args=(make_policy("random"), name))
        thread.start()
        yield server
    thread.join()


def cell(page, action):
    return page.locator(f"[data-move={State.move_name(action)}]")


def expect_position(page, actions):
    *_, state = GameRecord(State("backend"), tuple(actions)).states()
    expect(page.locator("#position")).to_have_text(state.notation())
    for player, symbol in enumerate("XO"):
        drawn = page.eval_on_selector_all(f".cell.{symbol}", "all => all.map(c => c.dataset.move)")
        assert set(map(State.parse_move, drawn)) == set(
            (state.grid() == player).ravel().nonzero()[0]
        )
    forced = (
        [] if state.forced_board is None else [f"Board {'abcdefghi'[state.forced_board]}, open"]
    )
    assert page.eval_on_selector_all(".is-forced", "all => all.map(b => b.ariaLabel)") == forced
    if actions:
        expect(page.locator(".is-last")).to_have_attribute(
            "data-move", State.move_name(actions[-1])
        )


def test_a_late_viewer_sees_the_whole_game_and_can_step_through_it(visit):
    with quick_server(end_pause=60) as server, contextlib.closing(Mirror(server.url)) as mirror:
        mirror.replay(GameRecord(State(), X_WINS[:9]))
        page = visit(server)
        expect_position(page, X_WINS[:9])
        page.get_by_label("Previous move").click()
        expect_position(page, X_WINS[:8])
        for action in X_WINS[9:]:
            mirror.play(action)
        expect(page.locator(".player.X .wins")).to_have_text("1")
        expect_position(page, X_WINS[:8])
        page.locator("#moves button").nth(2).click()
        expect_position(page, X_WINS[:3])
        for key, moves in [("ArrowRight", 4), (",", 3), ("Home", 0), ("End", 17)]:
            page.keyboard.press(key)
            expect_position(page, X_WINS[:moves])
        expect(page.get_by_role("status")).to_have_text("X wins")
        expect(page.locator("#strike line")).to_have_count(1)


def test_an_earlier_game_can_be_looked_at_again(visit):
    with quick_server() as server, contextlib.closing(Mirror(server.url)) as mirror:
        page = visit(server)
        mirror.replay(GameRecord(State(), X_WINS))
        expect(page.get_by_role("status")).to_have_text("O to play in any open board")
        page.get_by_label("Game", exact=True).select_option(label="Game 1, won by X")
        expect_position(page, X_WINS)


def test_a_person_plays_a_whole_game_by_clicking(visit):
    games = []
    with quick_server(end_pause=60, on_game=games.append) as server:
        page = visit(server)
        page.get_by_text("Play as X").click()
        expect(page.get_by_role("status")).to_have_text("Waiting for a second player")
        with Peer(server.url, "agent") as rival:
            for number, action in enumerate(X_WINS):
                rival.receive()
                rival.move(action) if number % 2 else cell(page, action).click()
            expect(page.get_by_role("status")).to_have_text("You win")
            page.get_by_role("button", name="Leave").click()
            expect(page.get_by_text("Play as X")).to_be_visible()
    assert [(game.actions, game.players) for game in games] == [(X_WINS, ("person", "agent"))]


def test_a_person_can_play_by_keyboard_alone(visit):
    with hosting() as server:
        page = visit(server)
        expect(page.locator(".player.O .name")).to_have_text("random")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_have_text("Your move, in any open board")
        for key in ["a", "i", "ArrowRight", "ArrowUp", "Enter"]:
            page.keyboard.press(key)
        expect(page.locator("#moves button")).to_have_count(2)
        expect(page.locator("#moves button").first).to_have_text("bd")


def test_the_overlay_shows_what_the_policy_thinks(visit):
    analyst = make_policy("mcts:simulations=300", seed=0)
    found = analyst.analyze(State("backend").play(40))
    with quick_server(analyst=analyst) as server, contextlib.closing(Mirror(server.url)) as mirror:
        mirror.replay(GameRecord(State(), (40,)))
        page = visit(server)
        expect(page.locator(".is-rated")).to_have_count(0)
        page.get_by_role("switch").check()
        expect(page.locator(".is-rated")).to_have_count(8)
        percent = int(100 * found.probabilities[found.action] + 0.5)
        expect(cell(page, found.action)).to_have_text(f"{percent}%")
        leader = "O" if found.value > 0 else "X"
        expect(page.locator("#value")).to_have_text(f"{leader} +{abs(found.value):.2f}")


def test_on_a_phone_the_board_fits_taps_play_and_a_name_stays_text(visit):
    name = "<img src=x>" + "long" * 30
    with hosting(name) as server:
        page = visit(server, **PHONE)
        expect(page.locator(".player.O .name")).to_have_text(name)
        page.get_by_text("Play as X").tap()
        cell(page, 80).tap()
        expect(page.locator("#moves button")).to_have_count(2)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.locator("#steps").bounding_box()["y"] < 700
        assert cell(page, 80).bounding_box()["width"] >= 32


def test_the_page_says_when_the_server_is_gone_and_finds_it_again(visit):
    with quick_server() as server:
        page = visit(server)
    expect(page.get_by_role("status")).to_contain_text("No connection")
    with quick_server(port=int(server.url.rpartition(":")[2])):
        expect(page.get_by_role("status")).to_have_text("Waiting for two players")
