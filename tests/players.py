"""Outside players for the tests, and a card game to try the general code on."""

import random
import shlex
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tests.helpers import DATA
from uttt_env import InputError
from uttt_env.games.state import GameState

PLAYERS = DATA / "players"


def engine(*arguments, options=",shuffle=false"):
    words = [sys.executable, "-S", PLAYERS / "first_move_bot.py", *arguments]
    return f'engine:command="{shlex.join(map(str, words))}"{options}'


def have_ended(pids_file):
    """Whether every process named in a file is gone within two seconds. A zombie is gone."""

    def is_running(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
        except OSError:
            return False

    pids = pids_file.read_text().split()
    return bool(pids) and wait_until(lambda: not any(map(is_running, pids)), 2)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@dataclass(frozen=True)
class Cards(GameState):
    """Each player holds three hidden digits, and lays down two in a row. The higher sum wins."""

    game = "cards"
    num_actions = 3

    rule_set: str = "standard"
    hands: str = "123456"
    laid: str = ""

    def dealt(self, seed):
        return replace(self, hands="".join(random.Random(seed).sample("123456789", 6)))

    @classmethod
    def from_notation(cls, text, rules="standard"):
        return cls(rules, *text.split("/"))

    def notation(self):
        return f"{self.hands}/{self.laid}"

    @property
    def to_move(self):
        return int(len(self.laid) >= 2)

    @property
    def is_over(self):
        return len(self.laid) == 4

    @property
    def winner(self):
        cards = [int(self.hands[n // 2 * 3 + int(slot)]) for n, slot in enumerate(self.laid)]
        lead = sum(cards[:2]) - sum(cards[2:])
        return int(lead < 0) if self.is_over and lead else None

    def legal_actions(self):
        used = self.laid[2 * self.to_move :]
        return [] if self.is_over else [slot for slot in range(3) if str(slot) not in used]

    def play(self, action):
        if action not in self.legal_actions():
            raise InputError(f"slot {action} is empty")
        return replace(self, laid=f"{self.laid}{action}")

    def observe(self, player=None):
        mask = np.isin(range(3), self.legal_actions()).astype(np.int8)
        return {"observation": np.array([*self._hand()], int), "action_mask": mask}

    move_name = staticmethod(str)
    parse_move = staticmethod(int)

    def render_text(self, last_action=None, colour=False):
        return "The end" if self.is_over else f"Hand {self._hand()}"

    def _hand(self):
        return self.hands[3 * self.to_move :][:3]


def add_cards(monkeypatch):
    from uttt_env import games

    monkeypatch.setitem(games._STATE_CLASSES, "cards", f"{__name__}:Cards")
