import json
import signal
import subprocess
import sys

import pytest

from tests.helpers import ROOT
from tests.players import PLAYERS, add_cards, engine, have_ended, wait_until
from tests.uttt_cli.tournaments import SEARCH, THREE, contents, games_in, rows
from trainers.evaluation.play import play_match
from trainers.evaluation.players import Player
from trainers.tournament import Plan, run_tournament
from trainers.workers import Workers
from uttt_env import InputError, State
from uttt_env.records import read_records


def test_a_match_is_the_one_that_the_arena_would_play(tournament):
    result = tournament("random", SEARCH, "--games", 21, "--seed", 4)
    with Workers(1) as workers:
        score = play_match(*map(Player.of, ("random", SEARCH)), State(), 21, 4, workers)
    assert [result[key] for key in ("wins", "draws", "losses")] == [
        score.wins,
        score.draws,
        score.losses,
    ]
    assert result["elo_interval"] == list(score.elo_interval())
    assert result["elo"] < 0


@pytest.mark.parametrize("options", [("--games", 6), ("--sprt-elo", 0, 200, "--games", 40)])
def test_the_games_do_not_depend_on_the_workers(tournament, tmp_path, options):
    for workers in "13":
        tournament(*THREE, *options, "--workers", workers, "--out", tmp_path / workers)
    assert games_in(tmp_path / "1") == games_in(tmp_path / "3")


def test_the_cross_table_shows_each_match_from_both_sides(uttt, tournament):
    arguments = "random", SEARCH, "random", "--games", 10
    match = tournament(*arguments)["matches"][0]
    ratings, cross_table, matches = uttt("tournament", *arguments).out.split("\n\n")
    line_of = {line.split("  ")[-1]: line for line in cross_table.splitlines()}
    assert "{wins}-{draws}-{losses}".format(**match) in line_of["random #1"]
    assert "{losses}-{draws}-{wins}".format(**match) in line_of[SEARCH]
    assert ratings.splitlines()[1].endswith(SEARCH)
    assert len(matches.splitlines()) == 3


def test_sprt_stops_a_decided_match_and_leaves_it_stopped(tournament, tmp_path):
    arguments = SEARCH, "random", "--sprt", "--out", tmp_path
    result = tournament(*arguments)
    assert (result["sprt"]["accepted"], result["finished"]) == ("H1", True)
    assert result["games"] == len(games_in(tmp_path)) < 60
    assert result["games"] % 2 == 0
    assert tournament(*arguments)["games"] == result["games"]


def test_a_label_is_the_name_in_tables_and_files(uttt, tmp_path):
    out = uttt("tournament", f"a={SEARCH}", "a=random", "--games", 2, "--out", tmp_path).out
    assert "a #1 against a #2" in out and "mcts" not in out
    assert games_in(tmp_path)[0][0] == ("a #1", "a #2")
    game = rows(tmp_path / "games.csv")[0]
    assert (game["x"], game["x_policy"], game["x_settings"]) == ("a #1", "mcts", "simulations=30")
    assert "with policies" in uttt("tournament", "a=mcts", "a=random", "--out", tmp_path).err


def test_a_last_player_who_always_loses_is_not_the_reference(tournament):
    field = SEARCH, "mcts:simulations=40"
    assert tournament("random", *field, "--games", 20)["reference"] == field[1]
    result = tournament("mcts:simulations=300", "mcts:simulations=400", "random", "--games", 20)
    assert result["reference"] != "random"
    assert [None in player["elo_interval"] for player in result["players"]] == [False, False, True]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("random",), "takes 2 to 500 policies"),
        (("random", "human"), "use `uttt play`"),
        (("random", "random", "mtcs"), "did you mean 'mcts'"),
        (("random", "mcts:simulatons=5"), "did you mean 'simulations'"),
        (("random", "py:factory=nowhere.make"), "No module named 'nowhere'"),
        (("random", "random", "--move-timeout", "soon"), "--move-timeout"),
        (("random", "random", "--rules", "chess"), "unknown rules"),
        (("random", "mcts:game=tictactoe"), "plays tictactoe, but the game here is uttt"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(uttt, tmp_path, arguments, message):
    result = uttt("tournament", *arguments, "--out", tmp_path / "out")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert not (tmp_path / "out").exists()


def test_a_card_game_needs_no_code_of_its_own(tournament, tmp_path, monkeypatch):
    add_cards(monkeypatch)
    for games in (4, 10):
        tournament("random", "random", "--game", "cards", "--games", games, "--out", tmp_path)
    played = list(read_records(tmp_path / "games.jsonl"))
    assert len({game.start for game in played}) == 5
    assert {(game.opening, game.ending) for game in played} == {(0, "normal")}
    assert not (tmp_path / "boards.csv").exists()


def test_an_engines_matches_start_from_the_empty_board_under_most_boards(tournament, tmp_path):
    assert (
        tournament(engine(), "random", "random", "--games", 2, "--out", tmp_path)["rules"]
        == "most_boards"
    )
    played = list(read_records(tmp_path / "games.jsonl"))
    assert [(game.opening, game.ending) for game in played] == [
        (n, "normal") for n in (0, 0, 4)
    ] * 2
    assert (
        tournament(engine(), "random", "--games", 1, "--rules", "standard")["rules"] == "standard"
    )


def test_players_that_repeat_one_game_are_pointed_out(uttt):
    assert "repeat the same games" in uttt("tournament", engine(), engine(), "--games", 6).out


def test_one_repeated_pair_leaves_the_sprt_undecided(tournament):
    result = tournament(engine(), engine(), "--sprt")
    assert result["sprt"]["accepted"] is None and result["games"] < 100


def test_an_engines_start_does_not_count_against_the_move_timeout(tournament):
    result = tournament(engine("slow-start"), "random", "--games", 1, "--move-timeout", "500ms")
    assert result["players"][0]["forfeits"] == {}


@pytest.mark.parametrize(
    ("fault", "ending", "reason"),
    [
        ("raise", "crash", "KeyError: 'lost' (own_policies.py, line"),
        ("exit", "crash", "exited with status 3"),
        ("illegal", "illegal", "is not legal"),
        ("hang", "timeout", "no answer within 1 s"),
    ],
)
def test_a_faulty_policy_forfeits_only_that_game_and_is_named(
    uttt, tmp_path, monkeypatch, fault, ending, reason
):
    monkeypatch.chdir(PLAYERS)
    faulty = f"py:factory=own_policies.Faulty,fault={fault},pids={tmp_path / 'pids'}"
    options = "--games", 2, "--workers", 1, "--move-timeout", 1, "--out", tmp_path
    result = uttt("tournament", "random", faulty, *options)
    assert [game["ending"] for game in rows(tmp_path / "games.csv")] == [ending, "normal"]
    assert f"{faulty} forfeited 1 of 2 games ({ending}: 1)" in result.out
    assert reason in result.out
    assert have_ended(tmp_path / "pids")


def test_a_users_policy_without_reset_is_reproducible_and_may_print(
    tournament, tmp_path, monkeypatch
):
    monkeypatch.chdir(PLAYERS)
    own = "py:factory=own_policies.without_reset"
    for workers in "12":
        tournament(own, "random", "--games", 6, "--workers", workers, "--out", tmp_path / workers)
    assert games_in(tmp_path / "1") == games_in(tmp_path / "2")
    assert {game["ending"] for game in rows(tmp_path / "1" / "games.csv")} == {"normal"}


def test_a_users_subclass_of_policy_is_given_states(tournament, monkeypatch):
    monkeypatch.chdir(PLAYERS)
    result = tournament("py:factory=own_policies.First", "random", "--games", 1)
    assert result["players"][0]["forfeits"] == {}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_keeps_the_finished_games_and_leaves_no_process(uttt, tmp_path, stop):
    pids, out = tmp_path / "pids", tmp_path / "out"
    arguments = ["tournament", "random", "random", engine("hang", pids), "--json", "--out", out]
    command = [sys.executable, "-m", "uttt_cli", *arguments]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert wait_until(lambda: pids.exists() and pids.read_text() and games_in(out))
            assert "another tournament is running" in uttt(*arguments).err
            process.send_signal(stop)
            result = json.loads(process.communicate(timeout=20)[0])
        finally:
            process.kill()
    assert (process.returncode, result["finished"], result["games"]) == (130, False, 1)
    assert len(rows(out / "games.csv")) == 1
    assert have_ended(pids)


def test_a_gauntlet_plays_only_the_first_policys_matches(uttt, tournament, tmp_path):
    arguments = *THREE, "--games", 4, "--out", tmp_path
    result = tournament(*arguments, "--gauntlet")
    assert [player["games"] for player in result["players"]] == [8, 4, 4]
    assert "8 from the folder" in uttt("tournament", *arguments, "--gauntlet").out
    assert "with gauntlet True" in uttt("tournament", *arguments).err


class Learner:
    """A live object, which a tournament must neither copy nor close."""

    def __init__(self):
        self.games, self.is_closed = 0, False

    def __call__(self, observation):
        return observation["action_mask"].argmax()

    def reset(self, seed):
        self.games += 1

    def close(self):
        self.is_closed = True


def test_a_live_callable_plays_as_it_is(tmp_path):
    learner = Learner()
    plan = Plan([("mine", learner), Learner(), "random"], games=4, gauntlet=True)
    standings = run_tournament(plan, out=tmp_path)
    assert (standings.games, learner.games, learner.is_closed) == (8, 8, False)
    assert [row["name"] for row in rows(tmp_path / "ratings.csv")] == ["mine", "Learner", "random"]
    before = contents(tmp_path)
    with pytest.raises(InputError, match="may have changed"):
        run_tournament(plan, out=tmp_path)
    assert contents(tmp_path) == before
    with Workers(2) as workers, pytest.raises(InputError, match="one game at a time"):
        run_tournament(plan, workers)


@pytest.mark.parametrize(("player", "message"), [(Learner, "an instance"), (7, "not 7")])
def test_a_player_that_is_no_policy_is_refused(player, message):
    with pytest.raises(InputError, match=message):
        Plan([player, "random"])
