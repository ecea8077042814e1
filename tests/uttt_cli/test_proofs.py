import json

import pytest

from algorithms import solve
from algorithms.solvers import oracle
from algorithms.solvers.oracle import Oracle, prove
from tests.helpers import DATA, RULE_SETS, random_game, reference
from uttt_env import State
from uttt_env.proofs import DRAW, Proof, Unsound, follow, verify

SAMPLE = DATA / "proofs/version1.json"
FIELDS = json.loads(SAMPLE.read_text())
SMALL = ("--table-mem", "1M")


def exact(state):
    return solve(state, table_mem="64K").value


@pytest.fixture
def check(uttt, tmp_path):
    def run(fields, *options):
        (tmp_path / "proof.json").write_text(json.dumps(fields))
        return uttt("verify", tmp_path / "proof.json", *options)

    return run


def test_all_moves_that_keep_the_value_are_those_of_the_reference(uttt):
    for row in reference("endgames")[::40]:
        found = json.loads(uttt("analyze", row["position"], "--all-moves", *SMALL, "--json").out)
        best = [move for move, value in found["moves"].items() if value == found["value"]]
        assert (found["value"], best) == (int(row["value"]), sorted(row["best_moves"].split()))
        assert len(found["moves"]) == len(State.from_notation(row["position"]).legal_actions())


def test_moves_that_the_limit_leaves_unsolved_have_no_value(uttt):
    options = ("--variation", "ee", "--all-moves", "--limit", "10ms", *SMALL)
    found = json.loads(uttt("analyze", *options, "--json").out)
    assert (found["limit"], list(found["moves"].values())) == ("time", [None] * 8)
    assert "Not solved:   ea eb ec ed ef eg eh ei" in uttt("analyze", *options).out


@pytest.mark.parametrize("rules", RULE_SETS)
def test_only_the_true_value_has_a_sound_proof(rules):
    oracle, values = Oracle("1M"), set()
    for state in (random_game(seed, rules)[0][-5] for seed in range(15)):
        proof = prove(state, exact(state), oracle)
        assert verify(proof) == sum(map(len, proof.strategies))
        values.add(proof.value)
        for wrong in {1, 0, -1} - {proof.value}:
            with pytest.raises(Unsound):
                prove(state, wrong, oracle)
            with pytest.raises(Unsound):
                verify(Proof(state, wrong, proof.strategies))
    assert {1, -1} <= values


@pytest.mark.parametrize("rules", RULE_SETS)
def test_a_strategy_may_stop_only_where_no_play_at_all_can_lose(rules):
    def can_win(state, player):
        after = map(state.play, state.legal_actions())
        return state.winner == player or any(can_win(each, player) for each in after)

    stops = 0
    for state in (random_game(seed, rules)[0][-4] for seed in range(60)):
        try:
            follow(state, 1 - state.to_move, DRAW, lambda state: None)
        except Unsound:
            continue
        stops += 1
        assert not can_win(state, state.to_move)
    assert stops


def test_analyze_writes_a_proof_that_verify_accepts(uttt, tmp_path):
    path = tmp_path / "proof.json"
    found = json.loads(uttt("analyze", FIELDS["position"], "--proof", path, *SMALL, "--json").out)
    checked = json.loads(uttt("verify", path, "--json").out)
    assert (checked["sound"], checked["value"]) == (True, 0)
    assert checked["moves"] == found["proof"]["moves"] > 0


def test_the_saved_sample_of_version_1_is_sound(uttt):
    done = uttt("verify", SAMPLE)
    assert (done.status, "draws under standard rules" in done.out) == (0, True)


def test_a_proof_with_one_losing_or_illegal_move_is_refused_with_its_place(check):
    tried = 0
    for side, strategy in FIELDS["strategies"].items():
        for position in strategy:
            state = State.from_notation(position)
            losing = [each for each in state.legal_actions() if exact(state.play(each)) == 1]
            for move in ["zz", *map(State.move_name, losing[:1])]:
                changed = FIELDS["strategies"] | {side: strategy | {position: move}}
                done = check(FIELDS | {"strategies": changed})
                assert (done.status, f"the strategy of {side}" in done.err) == (1, True)
                assert "unsound: after " in done.err or "unsound: at the start" in done.err
                tried += move != "zz"
    assert tried


def test_a_draw_needs_a_strategy_for_each_side(check):
    for side, strategy in FIELDS["strategies"].items():
        done = check(FIELDS | {"strategies": {side: strategy}}, "--json")
        assert (done.status, json.loads(done.out)["sound"]) == (1, False)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "other"}, "'uttt-proof' is needed"),
        ({"version": 2}, "version 2 is unknown"),
        ({"value": 2}, "is not a proof: 'value'"),
        ({"position": "X"}, "is not a position"),
        ({"strategies": []}, "is not a proof: 'strategies'"),
    ],
    ids=str,
)
def test_a_file_that_is_no_proof_is_a_mistake(check, change, cause):
    done = check(FIELDS | change)
    assert (done.status, done.err.count("\n"), cause in done.err) == (2, 1, True)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([FIELDS["position"], "--proof", "kept"], 2, "already exists"),
        (["--all-moves", "--engine", "az"], 2, "only with dfpn"),
        (["--all-moves", "--game", "tictactoe"], 2, "only uttt"),
        (["--proof", "new", "--limit", "10ms"], 1, "there is no proof"),
        ([FIELDS["position"], "--proof", "new"], 1, "more than the limit of 2 moves"),
    ],
    ids=range(5),
)
def test_no_file_is_written_without_a_proof(uttt, arguments, status, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(oracle, "MAX_MOVES", 2)
    (tmp_path / "kept").write_text("mine")
    done = uttt("analyze", *arguments, *SMALL)
    assert (done.status, cause in done.err) == (status, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept": "mine"}
