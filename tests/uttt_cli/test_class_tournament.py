"""A teacher's tournament: `uttt tournament handins/ --out results`."""

import csv
import json
import os
import shutil
from pathlib import Path

import pytest

from algorithms.policies.child import MAX_LOG
from tests.players import have_ended
from trainers.evaluation import spawned
from trainers.evaluation.hand_ins import HandIn, with_hand_ins
from trainers.tournament import Plan, run_tournament
from trainers.workers import Workers
from uttt_env import InputError
from uttt_env.records import read_records

AGENT = """
import random

class Agent:
    async def deliberate(self, board, macro_board, active_macro, valid_actions):
        {}
        return random.choice(valid_actions)
"""
PLAIN = AGENT.format("pass")
WITH_HELPER = "import utils\n" + AGENT.format("print(utils.OWNER)")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def hand_in(files):
    for name, source in files.items():
        (path := Path("handins", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source if isinstance(source, bytes) else source.encode())


def ratings(folder="results"):
    with Path(folder, "ratings.csv").open(newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def games_in(folder):
    return sorted((game.players, game.actions) for game in read_records(f"{folder}/games.jsonl"))


def test_a_class_plays_whatever_it_hands_in(uttt):
    hand_in(
        {
            "ann/agent.py": WITH_HELPER,
            "ann/utils.py": "OWNER = 'ann'",
            "ann/train.py": "raise SystemExit('it ran')",
            "bob/main/src/agent.py": "from .deep import OWNER\n" + WITH_HELPER,
            "bob/main/src/deep.py": "from algorithms import OWNER",
            "bob/main/algorithms.py": "from utils import OWNER",
            "bob/main/utils.py": "OWNER = open('owner.txt').read()",
            "bob/main/owner.txt": "bob",
            "=João, 2nd try.py": ("# olá\r\n" + PLAIN).encode("cp1252"),
            "copy.py": "def policy(obs):\n    return obs['action_mask'].argmax()",
            "loud.py": AGENT.format("print('x' * 100_000)"),
            "quits.py": AGENT.format("__import__('os')._exit(3)"),
            "two.py": PLAIN + PLAIN.replace("Agent", "Other"),
            "zoe.py": "def broken(:",
            "notes.pdf": "",
        }
    )
    before = sorted(Path("handins").rglob("*"))
    result = uttt("tournament", "random", "handins", "--games", 2, "--out", "results")
    assert result.status == 0, result.err
    table = ratings()
    forfeits = {name: int(row["forfeits"]) for name, row in table.items()}
    sound = "random", "'=João, 2nd try", "ann", "bob", "copy", "loud"
    assert forfeits == dict.fromkeys(sound, 0) | {"quits": 12, "two": 16, "zoe": 16}
    assert "SyntaxError" in table["zoe"]["first_forfeit"]
    assert "zoe.py, line 1" in table["zoe"]["first_forfeit"]
    assert "Agent in two.py and Other in two.py" in table["two"]["first_forfeit"]
    assert "exited with status 3" in table["quits"]["first_forfeit"]
    assert [(table[name]["rank"], table[name]["score"]) for name in ("two", "zoe")] == [
        ("8", "0.0")
    ] * 2
    for name in sound:
        assert float(table[name]["high"]) - float(table[name]["low"]) < 900
        assert float(table[name]["seconds_per_move"]) > 0
    for name in "ann", "bob":
        first, *printed = Path(f"results/logs/{name}.log").read_text().splitlines()
        assert (first, set(printed)) == ("[The agent is Agent in agent.py.]", {name})
    assert "SyntaxError" in Path("results/logs/zoe.log").read_text()
    assert Path("results/logs/loud.log").stat().st_size == MAX_LOG
    assert "xxx" not in result.out + result.err and "Forfeits" in result.out
    assert sorted(Path("handins").rglob("*")) == before


def test_an_update_plays_only_what_changed_and_equals_a_new_tournament(uttt):
    def tournament(folder, *options):
        result = uttt("tournament", "handins", "random", "--out", folder, "--json", *options)
        return json.loads(result.out) if result.out else result.err

    hand_in(
        {"ann.py": PLAIN, "cid.py": "open('weights')\n" + PLAIN, "dan.py": PLAIN, "eve.py": PLAIN}
    )
    tournament("results", "--games", 2)
    shutil.copytree("results", "before")
    Path("results/ratings.csv").write_text("my marks")
    hand_in({"bob.py": PLAIN, "weights": ""})
    Path("handins/eve.py").unlink()
    assert "add --update" in tournament("results", "--games", 2)

    updated = tournament("results", "--update")
    assert (updated["from_folder"], updated["games"]) == (6, 20)
    tournament("fresh", "--games", 2, "--workers", 1)
    assert games_in("results") == games_in("fresh")
    assert games_in("results/earlier/1") == games_in("before")
    assert Path("results/earlier/1/ratings.csv").read_text() == "my marks"
    assert ratings()["cid"]["forfeits"] == "0"
    alone = uttt("tournament", "handins/bob.py", "random", "--out", "results", "--update")
    assert "the whole field" in alone.err


@pytest.mark.parametrize("forks", [True, False])
def test_a_worker_holds_two_policies_however_many_play(monkeypatch, forks):
    monkeypatch.setattr(spawned, "_FORKS", forks)
    pids, most = Path("pids").absolute(), []
    note = f"import os\nprint(os.getpid(), file=open({str(pids)!r}, 'a'), flush=True)\n"
    hand_in({f"{number}.py": note + PLAIN for number in range(5 if forks else 3)})

    def count(standings):
        most.append(sum(Path(f"/proc/{pid}").exists() for pid in pids.read_text().split()))

    with Workers(1) as workers:
        standings = run_tournament(Plan([Path("handins")], games=2), workers, progress=count)
    assert not any(player.forfeits for player in standings.players)
    assert max(most[1:]) <= 3 and have_ended(pids)  # one may be ending while another starts


def test_a_hand_in_that_never_answers_loses_on_time_unasked(monkeypatch):
    monkeypatch.setattr("trainers.tournament.plan.HAND_IN_TIMEOUT", 0.3)
    loops = "while len(valid_actions) < 7: pass"
    hand_in({"always.py": AGENT.format("while True: pass"), "late.py": AGENT.format(loops)})
    always, late, _ = run_tournament(Plan(["handins", "random"], games=1)).players
    assert "no move within 0.3 s in any of 3 positions" in always.first_forfeit
    assert late.forfeits == {"timeout": 1}


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (PLAIN + "class Better(Agent): pass\ndef make(): return 1", "Better"),
        ("class Node:\n def __call__(self): return 1\ndef make(seed): return Node()", "make"),
        ("class Mine(uttt_env.Policy): pass\ndef empty_board(): return []", "Mine"),
        ("def act(observation): return 0\ndef score(board): return 0", "act"),
        ("def encode(obs): return 0\ndef policy(obs): return encode(obs)", "policy"),
        (PLAIN + "def make(): return Agent(4)", "make"),
        (PLAIN.replace("Agent", "Minimax") + "class Deep(Minimax): pass", "Deep"),
        ("class Agent(base.Agent): pass", "Agent"),
        (PLAIN + AGENT.format("Agent()").replace("class Agent", "class Trained"), "Trained"),
    ],
)
def test_the_agent_is_found_among_its_helpers(source, name):
    hand_in({"mine.py": source, "dummy.py": PLAIN.replace("Agent", "Dummy"), "scratch.py": "(("})
    assert HandIn("mine", Path("handins")).agent().name == name


def test_a_function_that_the_only_agent_calls_is_its_helper():
    source = AGENT.format("encode(board)").replace("Agent", "Baseline")
    hand_in({"mine.py": source + "def encode(obs): return 0"})
    assert HandIn("mine", Path("handins")).agent().name == "Baseline"


def test_a_students_own_packages_are_imported():
    hand_in(
        {
            "ann/agents/mine.py": "from agents import utils\n" + PLAIN,
            "ann/agents/utils.py": "",
            "bob/agent.py": "from algorithms.my_search import DEPTH\n" + PLAIN,
            "bob/algorithms/my_search.py": "DEPTH = 1",
        }
    )
    players = run_tournament(Plan(["handins"], games=1)).players
    assert [player.first_forfeit for player in players if player.forfeits] == []


@pytest.mark.parametrize("helper", [".utils", "algorithms"])
def test_a_file_changes_with_its_helper(helper):
    hand_in({"ann.py": f"from {helper} import DEPTH\n" + PLAIN})
    digests = set()
    for depth in 1, 2:
        hand_in({f"{helper.strip('.')}.py": f"DEPTH = {depth}"})
        digests.add(HandIn("ann", Path("handins/ann.py").absolute()).digest())
    assert len(digests) == 2


def test_a_batched_hand_in_that_no_longer_loads_forfeits_its_games():
    once = "open('loaded', 'x')\nclass First:\n    batched = True\n"
    hand_in({"ann.py": once + "    def __call__(self, obs): return obs['action_mask'].argmax(1)"})
    ann, _ = run_tournament(Plan(["handins", "random"], games=4)).players
    assert sum(ann.forfeits.values()) == 4


def test_a_sample_does_not_play_in_place_of_a_broken_agent():
    hand_in({"mine.py": PLAIN + "(", "dummy.py": PLAIN})
    with pytest.raises(InputError, match=r"SyntaxError.*mine\.py"):
        HandIn("mine", Path("handins")).agent()


def test_files_enter_under_their_own_names_or_else_their_folders():
    base = "class Base:\n    async def deliberate(self): raise NotImplementedError"
    hand_in({"ann.py": "import base, bob\n" + PLAIN, "bob.py": PLAIN, "base.py": base})
    hand_in({"empty.py": "", "cid/agent.py": PLAIN, "dan/agent.py": PLAIN})
    files = [*map(os.fspath, sorted(Path("handins").rglob("*.py"))), "mine=handins/bob.py"]
    field = with_hand_ins([*files, "az", "py:factory=bot.py"])
    names = [each.name if isinstance(each, HandIn) else each for each in field]
    assert names == ["ann", "bob", "cid", "dan", "empty", "mine", "az", "py:factory=bot.py"]


@pytest.mark.parametrize(
    ("given", "message"), [("handins/none.py", "no such file"), (".", "holds no .py file")]
)
def test_a_wrong_path_is_the_teachers_mistake(given, message):
    with pytest.raises(InputError, match=message):
        Plan([given, "random"])
