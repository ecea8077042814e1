"""The table's viewer, in a real browser."""

import contextlib
import re
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from algorithms import make_policy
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
from tests.uttt_env.bridge.tools import (
    Peer,
    port_of,
    quick_server,
    recorded_actions,
    scripted,
    until,
)
from trainers.backend import evaluate
from uttt_env import State
from uttt_env.bridge.client.mirror import Mirror
from uttt_env.bridge.protocol import empty_board
from uttt_env.records import GameRecord, RecordWriter

X_WINS = tuple(recorded_actions("a2")[:17])
MOVES = [State.move_name(action) for action in X_WINS]


@contextlib.contextmanager
def hosting(name="random", policy=None, **options):
    with quick_server(**options) as server:
        thread = threading.Thread(target=server.run, args=(policy or make_policy("random"), name))
        thread.start()
        yield server
    thread.join()


@contextlib.contextmanager
def mirroring(**options):
    with quick_server(**options) as server, contextlib.closing(Mirror(server.url)) as mirror:
        yield server, mirror


def expect_position(page, actions):
    *_, state = GameRecord(State("backend"), tuple(actions)).states()
    expect(page.locator("#position")).to_have_text(state.notation())
    expect_marks(page, state)
    forced = (
        [] if state.forced_board is None else [f"Board {'abcdefghi'[state.forced_board]}, open"]
    )
    assert (
        page.eval_on_selector_all("#board .is-forced", "all => all.map(b => b.ariaLabel)") == forced
    )
    if actions:
        expect(page.locator("#board .is-last")).to_have_attribute(
            "data-move", MOVES[len(actions) - 1]
        )


def play(page, moves):
    for move in moves:
        cell(page, move).click()  # it waits until the cell is enabled
        expect(cell(page, move)).not_to_have_attribute("aria-label", f"{move}, empty")


def test_a_late_viewer_sees_the_whole_game_and_can_step_through_it(visit):
    with mirroring() as (server, mirror):
        mirror.begin(State())
        for action in X_WINS[:9]:
            mirror.play(action)
        page = visit(server)
        expect_position(page, X_WINS[:9])
        button(page, "Previous move").click()
        expect_position(page, X_WINS[:8])
        for action in X_WINS[9:]:
            mirror.play(action)
        expect(page.locator("#moves button")).to_have_count(17)
        expect_position(page, X_WINS[:8])
        page.locator("#moves button").nth(2).click()
        expect_position(page, X_WINS[:3])
        for key, moves in [("ArrowRight", 4), (",", 3), ("Home", 0), ("End", 17)]:
            press(page, key)
            expect_position(page, X_WINS[:moves])
        expect(status(page)).to_have_text("X wins")
        expect(page.locator(".wins")).to_have_text(["1", "0"])
        expect(page.locator(".strike line")).to_have_count(1)


def test_a_replay_shows_the_names_marks_and_winner_of_its_record(visit, uttt, tmp_path):
    x_opens, o_opens = (empty_board(opener, "standard") for opener in (0, 1))
    on_count = tuple(recorded_actions("b"))
    shown = [
        (GameRecord(x_opens, X_WINS, 0, players=("az", "mcts")), "X wins", "10"),
        (GameRecord(x_opens, X_WINS, 0, players=("mcts", "az")), "X wins", "11"),
        (GameRecord(o_opens, X_WINS, 1, players=("mcts", "az")), "O wins", "12"),
        (
            GameRecord(State("most_boards"), on_count, 0, players=("a", "b")),
            re.compile(r"X wins: \d boards to \d"),
            "10",
        ),
        (
            GameRecord(o_opens, (40,), 1, "timeout", players=("a", "b")),
            "O wins: X ran out of time",
            "11",
        ),
        (GameRecord(x_opens, (), 1, "crash", players=("a", "b")), "O wins: X crashed", "12"),
    ]
    with RecordWriter(tmp_path / "games.jsonl") as writer:
        for record, *_ in shown:
            writer.write(record)
    with quick_server(on_game=(stored := []).append) as server:
        done = uttt("replay", tmp_path / "games.jsonl", "--url", server.url, "--pace", 0)
        assert done.out.count("the backend agrees") == len(shown) and not stored
        page = visit(server)
        expect(page.locator("#games option")).to_have_count(len(shown))
        for index, (record, result, score) in enumerate(shown):
            page.locator("#games").select_option(index=index)
            expect_marks(page, list(record.states())[-1])
            expect(page.locator(".player .name")).to_have_text(list(record.players))
            expect(status(page)).to_have_text(result)
            expect(page.locator(".wins")).to_have_text(list(score))


def test_a_fast_game_is_shown_move_by_move_and_keeps_its_names(visit):
    with quick_server(end_pause=600) as server:
        page = visit(server)
        page.evaluate("""() => {
          window.seen = [];
          const note = () => seen.push(document.querySelectorAll("#moves button").length);
          new MutationObserver(note).observe(document.getElementById("moves"), { childList: true });
        }""")
        page.clock.install()
        page.clock.pause_at(2**32)
        evaluate(scripted(X_WINS), server.url, scripted(X_WINS), games=1, opening=0)
        until(lambda: page.clock.run_for(500) or "wins" in status(page).inner_text())
        assert page.evaluate("seen") == list(range(1, 18))
        expect(button(page, "Play as X")).to_be_visible()
        expect(page.locator(".player .name")).to_have_text(["policy", "policy"])


def test_a_game_chosen_in_the_menu_can_be_stepped_through_and_stays_there(visit):
    with mirroring() as (server, mirror):
        mirror.replay(GameRecord(State(), X_WINS))
        mirror.replay(forfeit := GameRecord(State(), (), 1, "crash"))
        page = visit(server)
        menu = page.get_by_label("Game", exact=True)
        menu.select_option(label="Game 1, won by X: replay – replay")
        menu.press(",")
        expect_position(page, X_WINS[:-1])
        for _ in range(25):
            mirror.replay(forfeit)
        expect(menu.locator("option").last).to_have_text("Game 27, won by O: replay – replay")
        expect(menu.locator("option")).to_have_count(22)
        expect(menu.locator("option:checked")).to_have_text("Game 1, won by X: replay – replay")


def test_a_person_plays_a_whole_game_by_clicking(visit):
    games = []
    with quick_server(on_game=games.append) as server:
        page = visit(server)
        button(page, "Play as X").click()
        expect(status(page)).to_have_text("Waiting for a second player")
        with Peer(server.url, "agent") as rival:
            for number, action in enumerate(X_WINS):
                rival.receive()
                rival.move(action) if number % 2 else cell(page, MOVES[number]).click()
            expect(status(page)).to_have_text("You win")
            button(page, "Leave").click()
            expect(button(page, "Play as X")).to_be_visible()
    assert [(game.actions, game.players) for game in games] == [(X_WINS, ("person", "agent"))]


def test_a_game_as_o_outlasts_reloads_and_its_result_waits_for_the_person(visit):
    with hosting("bot", scripted(X_WINS)) as server:
        page = visit(server)
        expect(page.locator(".player.O .name")).to_have_text("bot")
        button(page, "Play as O").click()
        play(page, MOVES[1:10:2])
        page.reload()
        expect(page.locator(".player .name")).to_have_text(["bot", "You"])
        play(page, MOVES[11::2])
        expect(status(page)).to_have_text("You lose")
        page.reload()
        expect(status(page)).to_have_text("You lose")
        button(page, "Play again").dblclick()
        expect(status(page)).to_have_text("Your move, in any open board")
        page.reload()
        expect(page.locator("#games option")).to_have_text(
            ["Game 1, won by X: bot – person", "Game 2, current: bot – person"]
        )
        expect(page.locator(".wins")).to_have_text(["1", "0"])


def test_leaving_a_game_asks_first(visit):
    games = []
    with hosting(policy=scripted(X_WINS), on_game=games.append) as server:
        page = visit(server)
        button(page, "Play as X").click()
        play(page, MOVES[:1])
        button(page, "Leave").click()
        button(page, "Cancel").click()
        play(page, MOVES[2:3])
        assert not games
        button(page, "Leave").click()
        button(page.get_by_role("dialog"), "Leave").click()
        expect(status(page)).to_have_text("Abandoned")


@pytest.mark.parametrize("cancel", ["Escape", "Backspace"])
def test_a_person_can_play_by_keyboard_alone_and_cancel_a_letter(visit, cancel):
    with hosting(policy=scripted([State.parse_move("ea"), 0])) as server:
        page = visit(server)
        expect(page.locator(".player.O .name")).to_have_text("random")
        press(page, "Tab", "Tab", "Enter")  # past Rules
        expect(status(page)).to_have_text("Your move, in any open board")
        press(page, "c", cancel, "Enter", "e", "a", "Enter")
        expect(status(page)).to_have_text("Your move, in board a")
        expect(page.locator("#moves button")).to_have_text(["ea", "aa"])
        for keys, why in [("aa", "aa is taken by O"), ("bb", "X must play in board a")]:
            press(page, *keys, "Enter")
            expect(page.locator("#remark")).to_have_text(why)
        press(page, "b", "g", "ArrowLeft", "ArrowUp", "Enter")
        expect(page.locator("#moves button").nth(2)).to_have_text("af")


def test_the_overlay_shows_what_the_policy_thinks_in_readable_figures(visit):
    analyst = make_policy("mcts:simulations=300", seed=0)
    found = analyst.analyze(State("backend").play(40))
    with mirroring(analyst=analyst) as (server, mirror):
        mirror.replay(GameRecord(State(), (40,), ending="abandoned"))
        page = visit(server, **PHONE)
        expect(page.locator(".is-rated")).to_have_count(0)
        page.get_by_role("switch").check()
        expect(page.locator(".is-rated")).to_have_count(8)
        percent = int(100 * found.probabilities[found.action] + 0.5)
        expect(cell(page, State.move_name(found.action))).to_have_text(f"{percent}%")
        leader = "O" if found.value > 0 else "X"
        expect(page.locator("#value")).to_have_text(f"{leader} +{abs(found.value):.2f}")
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert_readable(page, ".is-rated, #moves button, #status, #position, #connection")


@pytest.mark.parametrize("phone", [PHONE, PHONE_ON_ITS_SIDE], ids=["upright", "on its side"])
def test_on_a_phone_the_board_fits_taps_play_and_a_name_stays_text(visit, phone):
    name = "<img src=x>" + "long" * 30
    with hosting(name) as server:
        page = visit(server, **phone)
        expect(page.locator(".player.O .name")).to_have_text(name)
        button(page, "Play as X").tap()
        cell(page, "ii").tap()
        expect(page.locator("#moves button")).to_have_count(2)
        assert_board_fits(page)


def test_the_page_says_what_a_restart_of_the_server_lost(visit):
    with hosting(policy=scripted(X_WINS)) as server:
        page = visit(server)
        button(page, "Play as X").click()
        play(page, MOVES[:1])
        expect_position(page, X_WINS[:2])
    expect(status(page)).to_contain_text("No connection")
    with quick_server(port=port_of(server)):
        expect(page.get_by_role("alert")).to_contain_text(
            "The server was restarted, and lost game 1 after 2 moves and your seat."
        )
        expect(page.locator("#games option")).to_have_text(
            ["Game 1, abandoned: person – random", "Game 2, current"]
        )
        expect(status(page)).to_have_text("Waiting for two players")


def test_a_watcher_is_told_what_ctrl_c_lost(visit):
    command = [sys.executable, "-m", "uttt_cli", "serve", "--opponent", "random", "--port", "0"]
    with subprocess.Popen([*command, "--start-pause", "0"], stdout=subprocess.PIPE) as process:
        try:
            server = SimpleNamespace(url=process.stdout.readline().decode().split()[-1])
            player, watcher = visit(server, "table"), visit(server, "table")
            button(player, "Play as X").click()
            play(player, ["ee"])
            expect(watcher.locator("#moves button")).to_have_count(2)
            cell(watcher, "ii").click(force=True)
            expect(watcher.locator("#remark")).to_have_text("Both seats are taken")
        finally:
            process.send_signal(signal.SIGINT)
    with quick_server(port=port_of(server)):
        expect(watcher.get_by_role("alert")).to_contain_text("lost game 1 after 2 moves")


def test_a_slow_person_is_warned_and_then_told_why_the_game_ended(visit):
    with hosting(move_limit=2) as server:
        page = visit(server)
        button(page, "Play as X").click()
        expect(page.get_by_role("timer")).to_contain_text("s left")
        expect(status(page)).to_have_text("Abandoned: X made no move in 2 s")
        button(page, "Rules").click()
        expect(page.get_by_text("three drawn boards")).to_be_visible()
