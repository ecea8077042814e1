"""One policy, shared by threads and processes."""

import copy
import multiprocessing
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from algorithms import RandomPolicy, make_policy
from tests.helpers import random_game
from uttt_env import State

SPECS = ["random", "mcts", "az:simulations=2000", "minimax:depth=5"]
STATES = random_game(1)[0][:24]


@pytest.mark.parametrize("spec", SPECS)
def test_threads_that_share_a_policy_get_what_each_would_get_alone(spec):
    policy = make_policy(spec, seed=0)
    alone = [policy.analyze(state).line for state in STATES]
    with ThreadPoolExecutor(4) as pool:
        assert [found.line for found in pool.map(policy.analyze, STATES)] == alone
        for state, action in zip(STATES, pool.map(policy, STATES), strict=True):
            assert action in state.legal_actions()


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("clone", [copy.copy, lambda policy: pickle.loads(pickle.dumps(policy))])
def test_a_policy_can_be_copied_while_it_plays(spec, clone):
    policy = make_policy(spec, seed=0)
    with ThreadPoolExecutor(1) as pool:
        played = pool.map(policy, STATES)
        for state in STATES[:4]:
            assert clone(policy)(state) in state.legal_actions()
        list(played)


class Stalling(RandomPolicy):
    """Holds its turn in any thread but the main one. It never calls `super().__init__`."""

    def __init__(self):
        self.has_begun, self.may_end, self.resets = threading.Event(), threading.Event(), 0
        RandomPolicy.reset(self, 0)

    def reset(self, seed=None):
        self.resets += 1

    def _legal_actions(self, situation):
        if threading.current_thread() is not threading.main_thread():
            self.has_begun.set()
            self.may_end.wait(60)
        return [self.resets]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_in_the_middle_of_a_call_leaves_the_child_a_policy_that_starts_anew():
    policy, context = Stalling(), multiprocessing.get_context("fork")
    answers = context.Queue()
    with ThreadPoolExecutor(1) as pool:
        in_parent = pool.submit(policy, State())
        assert policy.has_begun.wait(60)
        context.Process(target=lambda: answers.put(policy(State())), daemon=True).start()
        policy.may_end.set()
        assert (in_parent.result(), answers.get(timeout=60)) == (0, 1)
