import hashlib
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

from algorithms.tensor_files import PACKAGED
from tests.helpers import DATA, small_network
from tests.players import PLAYERS
from tests.uttt_cli.tournaments import SEARCH, THREE, contents, games_in, rows
from trainers.tournament import Plan, run_tournament
from uttt_env import InputError, State
from uttt_env.records import read_records


def test_the_folder_holds_records_csv_files_and_a_plot_that_agree(tournament, tmp_path):
    result = tournament(SEARCH, "random", "--games", 6, "--out", tmp_path)
    games, boards = rows(tmp_path / "games.csv"), rows(tmp_path / "boards.csv")
    assert sum(game["winner"] == SEARCH for game in games) == result["wins"]
    assert (games[1]["o_policy"], games[1]["o_settings"]) == ("mcts", "simulations=30")
    assert [game["opened"] for game in games] == [SEARCH, "random"] * 3
    for record, game, board in zip(
        read_records(tmp_path / "games.jsonl"), games, boards, strict=True
    ):
        *_, end = record.states()
        assert tuple(map(State.parse_move, game["moves"].split())) == record.actions
        assert (game["time"], float(game["x_seconds"])) == (
            record.details["time"],
            record.seconds[0],
        )
        assert [board[letter] == "X" for letter in "abcdefghi"] == [
            r == "X" for r in end.board_results()
        ]
        assert int(board["o_boards"]) == end.board_results().count("O")
    with Image.open(tmp_path / "ratings.png") as plot:
        assert plot.format == "PNG"


def test_a_resumed_tournament_equals_an_uninterrupted_one(tournament, tmp_path):
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    expected = tournament(*THREE, "--games", 6, "--out", whole)
    tournament(*THREE, "--games", 3, "--out", parts)
    records = parts / "games.jsonl"
    kept = records.read_bytes().splitlines(keepends=True)[:7]
    records.write_bytes(b"".join(kept) + kept[0][:50])  # as a crash leaves it
    (parts / "boards.csv").unlink()

    assert tournament(*THREE, "--games", 6, "--out", parts)["matches"] == expected["matches"]
    assert records.read_bytes().startswith(b"".join(kept))
    assert games_in(parts) == games_in(whole)
    assert rows(parts / "boards.csv") == rows(whole / "boards.csv")
    assert [game["game"] for game in rows(parts / "games.csv")] == [str(n) for n in range(1, 19)]


@pytest.mark.parametrize(
    ("sample", "policies"),
    [
        ("tournament-v1", ["random"] * 2),
        ("tournament-v2", ["mine=py:factory=bot.make", "random"]),
        ("tournament-v3", ["bot.py", "random"]),
    ],
)
def test_a_folder_of_any_version_goes_on(tournament, tmp_path, monkeypatch, sample, policies):
    monkeypatch.chdir(folder := shutil.copytree(DATA / sample, tmp_path / "folder"))
    result = tournament(*policies, "--games", 4, "--out", folder)
    assert (result["games"], result["from_folder"]) == (4, 2)
    assert games_in(folder)[:2] == games_in(DATA / sample)
    assert rows(folder / "games.csv")[:2] == rows(DATA / sample / "games.csv")


def test_the_games_that_came_from_the_folder_are_counted_aloud(uttt, tmp_path):
    for games, old, new in [(2, 0, 2), (2, 2, 0), (6, 2, 4)]:
        out = uttt("tournament", "random", "random", "--games", games, "--out", tmp_path).out
        assert f"Games: {old} from the folder, and {new} played now." in out


@pytest.mark.parametrize(
    ("player", "edited"),
    [
        ("py:factory=outer.make", "own_policies.py"),
        (f"engine:command={sys.executable} first_move_bot.py", "first_move_bot.py"),
    ],
)
def test_code_that_changed_since_is_noticed(
    uttt, tournament, tmp_path, monkeypatch, player, edited
):
    monkeypatch.chdir(shutil.copytree(PLAYERS, tmp_path / "players"))
    Path("outer.py").write_text("from own_policies import without_reset as make")
    arguments = player, "random", "--workers", 1, "--games", 1, "--out", "out"
    tournament(*arguments)
    Path(edited).write_text(Path(edited).read_text() + "IMPROVED = True\n")
    before, result = contents(Path("out")), uttt("tournament", *arguments)
    assert (result.status, contents(Path("out"))) == (2, before)
    assert "a player that has changed since" in result.err


def test_a_folder_knows_its_packaged_network_from_its_next_game_on(tournament, tmp_path, caplog):
    arguments, path = (
        ("az:simulations=1", "random", "--out", tmp_path),
        tmp_path / "tournament.json",
    )
    tournament(*arguments, "--games", 1)
    settings, key = json.loads(path.read_text()), "sha256 of the packaged network"
    digest = hashlib.sha256(PACKAGED["packaged"].read_bytes()).hexdigest()
    assert settings.pop(key) == digest
    path.write_text(json.dumps(settings | {"version": 1}))
    for games, expected in [(1, None), (2, digest)]:
        assert tournament(*arguments, "--games", games)["from_folder"] == 1
        assert json.loads(path.read_text()).get(key) == expected
    assert caplog.text.count("kept no hash of the packaged network") == 2


def test_no_file_is_renamed_while_it_is_open_since_windows_refuses(
    tournament, tmp_path, monkeypatch
):
    replace, renamed = Path.replace, []

    def as_on_windows(source, target):
        assert not {source, target} & {
            Path(os.path.realpath(link)) for link in Path("/proc/self/fd").iterdir()
        }
        renamed.append(target.name)
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    tournament("random", "random", "--games", 2, "--out", tmp_path)
    assert {"games.csv", "boards.csv"} <= set(renamed)


@pytest.mark.parametrize(
    ("options", "edit", "message"),
    [
        (("--seed", 1), None, "with seed 0, not 1"),
        (("--rules", "backend"), None, "with rules 'standard', not 'backend'"),
        (("mcts",), None, "with policies"),
        (("--games", 1), None, "more than 1 games a match"),
        ((), ("tournament.json", b'"version": 1', b'"version": 9'), "version 9 is unknown"),
        ((), ("tournament.json", b"{", b""), "not a file of the format 'tournament'"),
        ((), ("games.jsonl", b"#1", b"#3"), "game 1 is not the one"),
    ],
)
def test_a_folder_of_another_tournament_is_left_as_it_is(uttt, tmp_path, options, edit, message):
    folder = shutil.copytree(DATA / "tournament-v1", tmp_path / "folder")
    if edit:
        (folder / edit[0]).write_bytes((folder / edit[0]).read_bytes().replace(*edit[1:]))
    before = contents(folder)
    result = uttt("tournament", "random", "random", *options, "--out", folder)
    assert result.status == 2
    assert message in result.err
    assert contents(folder) == before


def test_a_file_of_the_users_own_is_not_overwritten(uttt, tmp_path):
    (tmp_path / "games.csv").write_text("mine")
    assert uttt("tournament", "random", "random", "--out", tmp_path).status == 2
    assert contents(tmp_path) == {"games.csv": b"mine"}


def test_a_file_that_appears_meanwhile_stays_and_an_edited_one_is_copied(tmp_path):
    def intrude(standings):
        (tmp_path / "ratings.csv").write_text("mine")

    run_tournament(Plan(["random"] * 2, games=2), out=tmp_path, progress=intrude)
    assert (tmp_path / "ratings.csv").read_text() == "mine"
    assert len(rows(tmp_path / "ratings-2.csv")) == 2
    with pytest.raises(InputError, match="already exists"):
        run_tournament(Plan(["random"] * 2, games=4), out=tmp_path)
    (tmp_path / "ratings.csv").unlink()
    (tmp_path / "games.csv").write_text("edited")
    run_tournament(Plan(["random"] * 2, games=4), out=tmp_path)
    assert contents(tmp_path / "earlier") == {"games.csv": b"edited"}
    assert len(rows(tmp_path / "games.csv")) == 4


def test_a_playout_policy_that_changed_since_is_noticed(uttt, tournament, tmp_path):
    shutil.copy(DATA / "linear" / "uttt-v1.safetensors", path := tmp_path / "playout")
    arguments = f"mcts:simulations=1,playout={path}", "random", "--out", tmp_path / "out"
    tournament(*arguments, "--games", 2)
    path.write_bytes(path.read_bytes()[:-4] + bytes(4))
    assert "sha256 of" in uttt("tournament", *arguments).err


def test_a_checkpoint_that_changed_since_is_noticed(uttt, tournament, tmp_path):
    run = tmp_path / "$run^$"  # not mathematics, on the plot
    run.mkdir()

    def train(seed):
        small_network("pattern", seed).save(run / "best.safetensors")

    arguments = f"az:simulations=1,checkpoint={run}", "random", "--out", tmp_path / "out"
    train(0)
    tournament(*arguments, "--games", 2)
    train(1)
    assert "sha256 of" in uttt("tournament", *arguments).err


def test_the_ratings_file_holds_what_was_printed_and_keeps_names_as_text(tournament, tmp_path):
    result = tournament(f"+1={SEARCH}", "random", "--games", 6, "--out", tmp_path)
    ratings = rows(tmp_path / "ratings.csv")
    assert [row["name"] for row in ratings] == ["'+1", "random"]
    for row, player in zip(ratings, result["players"], strict=True):
        expected = [player["elo"], *player["elo_interval"], player["wins"]]
        written = [float(row[key]) for key in ("elo", "low", "high", "wins")]
        assert written == pytest.approx(expected, abs=0.05)
