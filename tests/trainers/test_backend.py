import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from algorithms import make_policy
from tests.players import engine
from tests.uttt_env.bridge.tools import quick_backend, quick_server, recorded_actions, scripted
from trainers.backend import evaluate
from uttt_env import InputError
from uttt_env.records import read_records


def test_the_report_agrees_with_the_saved_games_and_the_servers(tmp_path):
    served = []
    with quick_server(on_game=served.append) as server:
        report = evaluate("random", server.url, "random", 20, out=tmp_path)
    saved = list(read_records(report.games_file))
    assert [(game.start, game.actions) for game in saved] == [
        (game.start, game.actions) for game in served
    ]
    winners = [list(game.states())[-1].winner for game in saved]
    result = report.as_json()
    assert [result[key] for key in ("wins", "draws", "losses")] == [
        winners.count(winner) for winner in (0, None, 1)
    ]
    assert result["moving_first"]["wins"] == winners[::2].count(0)
    assert result["moving_second"]["losses"] == winners[1::2].count(1)
    assert result["interval"][0] < result["score"] < result["interval"][1]
    assert 0 < result["move_seconds"]["median"] <= result["move_seconds"]["max"]
    assert result["distinct_games"] == 20
    assert result["balanced"] and "unbalanced" not in str(report)


def test_results_are_split_by_who_really_opened_on_the_backend():
    opener_wins = scripted(recorded_actions("a2")[:17])
    with quick_backend() as backend:
        report = evaluate(opener_wins, backend.url, opener_wins, games=4, opening=0)
    assert (report.moving_first.wins, report.moving_second.losses) == (3, 1)
    assert "repeated games        2" in str(report)
    assert "unbalanced seats      it opened 3 of 4" in str(report)
    assert report.as_json()["balanced"] is False


def test_a_seed_fixes_the_games_and_their_random_openings(tmp_path):
    def first_legal(observation):
        return observation["action_mask"].argmax()

    def games(folder, seed):
        evaluate("random", None, first_legal, 2, seed=seed, opening=4, out=tmp_path / folder)
        return [
            (game.opening, game.actions) for game in read_records(tmp_path / folder / "games.jsonl")
        ]

    assert games("a", 1) == games("b", 1) != games("c", 2)
    assert evaluate(first_legal, None, first_legal, 6).distinct_games == 6
    repeated = evaluate(first_legal, None, first_legal, 40, opening=0)
    assert repeated.distinct_games == 2 and repeated.total.interval()[1] > 0.85


def test_a_forfeit_is_a_loss():
    report = evaluate(lambda observation: 40, games=3)
    assert (report.total.losses, report.forfeits, report.abandoned) == (3, 3, 0)


def test_tensorboard_gets_the_running_score(tmp_path):
    report = evaluate("random", games=3, out=tmp_path, tensorboard=True)
    points = EventAccumulator(str(tmp_path)).Reload().Scalars("backend/score")
    assert [point.step for point in points] == [1, 2, 3]
    assert points[-1].value == pytest.approx(report.total.score)


def test_earlier_results_are_never_touched(tmp_path):
    path = evaluate("random", games=1, out=tmp_path).games_file
    before = path.read_bytes()
    with pytest.raises(InputError, match="already holds games"):
        evaluate("random", games=1, out=tmp_path)
    assert path.read_bytes() == before


def test_an_engine_that_is_given_as_an_object_gets_no_random_opening(tmp_path):
    with make_policy(engine()) as bot:
        report = evaluate(bot, games=2, out=tmp_path)
    assert {(game.opening, game.ending) for game in read_records(report.games_file)} == {
        (0, "normal")
    }


def test_a_report_keeps_its_table_in_a_notebook(monkeypatch):
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    assert "time per move" in str(evaluate("random", games=1))
