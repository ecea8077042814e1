import contextlib
import copy
import multiprocessing
import os
import pickle
import selectors
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from algorithms import make_policy
from algorithms.policies.child import Child
from algorithms.policies.codingame import answer_turns, format_move, format_turn
from tests.helpers import EXAMPLE
from tests.players import PLAYERS, engine, have_ended
from uttt_env import InputError, State
from uttt_env.errors import Failure


@pytest.fixture
def own(monkeypatch):
    monkeypatch.chdir(PLAYERS)


@pytest.mark.parametrize("seat", [0, 1])
def test_an_engine_is_told_each_reply_and_the_legal_moves(seat, tmp_path):
    state, other, last, expected = State(), make_policy("random", seed=seat), "-1 -1", []
    with make_policy(engine("log", tmp_path / "log")) as bot:
        while not state.is_over:
            if state.to_move == seat:
                expected.append(f"{last} {len(state.legal_actions())}")
                action = bot(state.observe())
                assert action == state.legal_actions()[0]
            else:
                action = other(state)
                last = f"{action // 9} {action % 9}"
            state = state.play(action)
    assert (tmp_path / "log").read_text().splitlines() == expected


def test_analysing_with_an_engine_does_not_change_its_play():
    with make_policy(engine("chatty")) as bot:
        state = State()
        for _ in range(5):
            found = bot.analyze(state)
            assert (found.value, found.probabilities[found.action]) == (None, 1)
            state = state.play(bot(state))
            assert state.grid().flat[found.action] == 0
            state = state.play(state.legal_actions()[-1])


def test_an_engine_gets_the_legal_moves_in_an_order_that_the_seed_fixes():
    with make_policy(engine(options="")) as bot:
        firsts = [bot.reset(seed) or bot(State()) for seed in (0, 1, 2, 0)]
    assert len(set(firsts)) == 3 and firsts[0] == firsts[3]


def go_on_or_begin(bot, state):
    with pytest.raises(InputError, match="can only begin a new game"):
        bot(state)
    assert bot(State()) == 0
    bot.close()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_copy_of_an_engine_leaves_the_running_program_to_the_original():
    with make_policy(engine()) as bot:
        state = State().play(bot(State())).play(1)
        go_on_or_begin(copy.deepcopy(bot), state)
        go_on_or_begin(pickle.loads(pickle.dumps(bot)), state)
        child = multiprocessing.get_context("fork").Process(
            target=go_on_or_begin, args=(bot, state)
        )
        child.start()
        child.join(60)
        assert (child.exitcode, bot(state)) == (0, 3)


def test_an_engine_needs_none_of_the_calls_that_windows_lacks(monkeypatch, tmp_path):
    monkeypatch.delattr(os, "killpg")
    monkeypatch.delattr(selectors, "PollSelector")
    taskkill = tmp_path / "taskkill"
    taskkill.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/asked\n')
    taskkill.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with make_policy(engine("linger", tmp_path / "pids")) as bot:
        assert bot(State()) == 0
    assert (tmp_path / "asked").read_text() == f"/F /T /PID {(tmp_path / 'pids').read_text()}\n"
    assert have_ended(tmp_path / "pids")


def test_an_engine_refuses_to_join_a_game_midway():
    with make_policy(engine()) as bot, pytest.raises(InputError, match="from the empty board"):
        bot(State.from_notation(EXAMPLE))


@pytest.mark.parametrize(
    ("mode", "message"),
    [
        ("crash", "exited with status 1, saying 'out of ideas'"),
        ("nonsense", "'pass' is not a move"),
        ("flood", "longer than the limit"),
    ],
)
def test_a_broken_engine_is_explained(mode, message):
    with make_policy(engine(mode)) as bot, pytest.raises(Failure, match=message):
        bot(State())


def test_a_hung_engine_is_ended_with_all_that_it_started(tmp_path):
    bot = make_policy(engine("hang", tmp_path / "pids", options=",timeout=1"))
    state = State().play(bot(State()))
    with pytest.raises(TimeoutError):
        bot(state.play(state.legal_actions()[0]))
    assert have_ended(tmp_path / "pids")


def test_an_engine_that_is_dropped_without_closing_is_ended(tmp_path):
    make_policy(engine("hang", tmp_path / "pids"))(State())
    assert have_ended(tmp_path / "pids")


def test_no_shell_reads_an_engines_command(tmp_path):
    with make_policy(
        engine(options="")[:-1] + f' ; touch {tmp_path}/made > {tmp_path}/too"'
    ) as bot:
        assert bot(State()) in range(81)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("engine", "'command' is required"),
        ("engine:command=", "must name a program"),
        ("engine:command=./no-such-bot", "not an executable file"),
        ("engine:command=bot 'open", "No closing quotation"),
        ("py", "write factory=module.name"),
        ("py:factory=no_such_module.make", "No module named 'no_such_module'"),
        ("py:factory=own_policies.py", "name a function or class in it, as in own_policies."),
        ("py:factory=own_policies.missing", "no attribute 'missing'"),
        ("py:factory=own_policies.not_a_policy", "returned 7"),
        ("py:factory=own_policies.Faulty", "missing 1 required positional argument: 'fault'"),
    ],
)
def test_a_mistaken_spelling_names_its_cause(own, spec, message):
    with pytest.raises(InputError, match=message):
        make_policy(spec)


def test_a_factory_gets_the_seed_and_its_options_as_values(own):
    spec = "py:factory=own_policies.echo,label=12,N=3,rate=1e-3,fast=False,code=007,path='a,b'"
    assert make_policy(spec, seed=5)(None) == {
        **{"seed": 5, "game": "uttt", "label": "12", "N": 3, "rate": 0.001},
        **{"fast": False, "code": "007", "path": "a,b"},
    }
    assert make_policy("py:factory=own_policies:echo,seed=9", seed=5)(None)["seed"] == 9


def answers(text):
    return list(answer_turns(make_policy("random", seed=0), text.split("\n"), State()))


def test_a_bot_reads_turns_as_any_system_saves_them():
    turn = format_turn(40, State().play(40).legal_actions())
    assert answers(turn.replace("\n", " \r\n\r\n").replace(" ", "\t")) == answers(turn)


def test_a_bot_plays_the_one_move_that_a_referee_offers():
    assert answers("-1 -1\n1\n7 2") == [format_move(65)] == ["7 2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("9 9", "turn 1: '9 9' is not a move"),
        ("4 4\nmany", "the number of legal moves"),
        ("4 4\n2\n3 3", "ends in the middle"),
        ("4 4\n1\n0 0", "move 0 0: 'aa' is not legal"),
        ("-1 -1\n1\n4 4\n4 4", "turn 2: move 4 4"),
    ],
)
def test_a_bot_says_what_is_wrong_with_a_turn(text, message):
    with pytest.raises(InputError, match=message):
        answers(text)


@given(
    st.lists(st.sampled_from(["-1 -1", "1", "2", "4 4", "3 3", "0 0", ""]) | st.text(max_size=4))
)
def test_any_input_gives_a_bot_moves_or_a_clear_error(lines):
    with contextlib.suppress(InputError):
        assert all(len(answer) == 3 for answer in answers("\n".join(lines)))


def test_a_listener_gets_whole_lines_and_at_last_the_rest():
    writes = "for part in 'a', 'b\\nc', 'd\\n', 'e': os.write(2, part.encode()); time.sleep(0.02)"
    heard = []
    Child([sys.executable, "-c", f"import os, time\n{writes}"], True, None, heard.append).close(60)
    assert b"".join(heard) == b"ab\ncd\ne" and all(each.endswith(b"\n") for each in heard[:-1])
