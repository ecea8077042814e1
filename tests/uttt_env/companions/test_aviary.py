import copy
import pickle
import random

import numpy as np
import pytest
from pettingzoo.test import api_test

from tests.companions import random_states
from uttt_env import InputError
from uttt_env.companions import aviary
from uttt_env.companions.aviary import CARDS, Aviary
from uttt_env.companions.aviary.observation import View, observe
from uttt_env.companions.aviary.rules import DECK, DRAW, FOOD, PLAY, payoffs

any_table = pytest.mark.parametrize("players", [2, 3, 4, 5])


def rewards_of(env, choose):
    totals = {}
    for agent in env.agent_iter():
        observation, reward, terminated, _, _ = env.last()
        totals[agent] = totals.get(agent, 0) + reward
        env.step(None if terminated else choose(np.flatnonzero(observation["action_mask"])))
    return [totals[agent] for agent in env.possible_agents]


def test_the_cards_are_distinct_and_span_the_costs_and_points():
    assert len({card.name for card in CARDS}) == 180
    assert {card.cost for card in CARDS} == set(range(4))
    assert {card.points for card in CARDS} == set(range(10))


def test_a_card_is_chosen_in_a_second_decision_and_paid_for():
    start = Aviary().dealt(1)
    hand = start.table.hands[0]
    assert (len(hand), start.table.food, start.legal_actions()) == (2, [3, 3], [PLAY, FOOD, DRAW])
    choosing = start.play(PLAY)
    assert (choosing.to_move, choosing.legal_actions()) == (0, sorted(hand))
    after, card = choosing.play(hand[0]), CARDS[hand[0]]
    assert after.to_move == 1 and after.table.hands[0] == hand[1:]
    assert (after.table.food[0], after.table.points()) == (3 - card.cost, [card.points, 0])


def test_drawing_takes_from_the_deck_or_from_a_tray_that_refills():
    drawing = Aviary().play(DRAW)
    tray, top = drawing.table.tray, drawing.table.deck[-1]
    assert drawing.legal_actions() == [*sorted(tray), DECK]
    assert top in drawing.play(DECK).table.hands[0]
    after = drawing.play(tray[0]).table
    assert tray[0] in after.hands[0] and set(after.tray) == {top, *tray[1:]}


def test_the_feeder_refills_when_it_is_empty():
    state, left = Aviary(), []
    for _ in range(6):
        state = state.play(FOOD)
        left.append(state.table.feeder)
    assert left == [4, 3, 2, 1, 5, 4] and state.table.food == [6, 6]


@any_table
def test_every_state_round_trips_and_each_player_has_ten_turns(players):
    turns = [0] * players
    for state in random_states(Aviary(num_players=players), 3):
        assert Aviary.from_notation(state.notation(), num_players=players) == state
        assert min(state.table.food) >= 0
        turns[state.to_move] += FOOD in state.legal_actions()
    assert turns == [30] * players


@any_table
def test_the_most_points_win_and_rewards_add_up_to_zero(players):
    env, rng = aviary.env(num_players=players), random.Random(0)
    for seed in range(10):
        env.reset(seed=seed)
        rewards = rewards_of(env, rng.choice)
        points = env.unwrapped.position.table.points()
        assert sum(rewards) == pytest.approx(0)
        assert [reward >= 0 for reward in rewards] == [own == max(points) for own in points]


def test_tied_leaders_share_the_win():
    assert payoffs([0, 2], 3) == [0.5, -1, 0.5]
    env = aviary.env(num_players=3)
    env.reset(seed=0)
    assert rewards_of(env, lambda _: FOOD) == [0, 0, 0]


def test_an_illegal_action_forfeits_or_raises():
    env = aviary.env(num_players=3)
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="player_0 forfeits"):
        assert rewards_of(env, lambda _: DECK) == [-1, 0.5, 0.5]
    env = aviary.env(illegal="raise")
    env.reset(seed=0)
    with pytest.raises(ValueError, match="must choose from play food draw"):
        env.step(DECK)
    assert env.unwrapped.position.table.turn == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_five_players_pass_the_api_test():
    api_test(aviary.env(num_players=5), num_cycles=100)


def test_a_copy_of_the_env_plays_on_alone():
    env = aviary.env()
    env.reset(seed=3)
    env.step(DRAW)
    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert [rewards_of(each, min) for each in copies] == [rewards_of(env, min)] * 2
    assert copies[1].unwrapped.position == env.unwrapped.position


def with_hidden_cards_shuffled(state, observer, rng):
    other = copy.deepcopy(state)
    piles = [other.table.deck, *other.table.hands]
    del piles[1 + observer]
    cards = [card for pile in piles for card in pile]
    rng.shuffle(cards)
    for pile in piles:
        pile[:] = [cards.pop() for _ in pile]
    return other


@any_table
def test_nothing_shown_to_a_player_depends_on_hidden_cards(players):
    rng = random.Random(0)
    for state in random_states(Aviary(num_players=players), 1):
        for observer in range(players):
            other = with_hidden_cards_shuffled(state, observer, rng)
            assert other != state
            np.testing.assert_equal(other.observe(observer), state.observe(observer))
            assert observer != state.to_move or other.render_text() == state.render_text()


@any_table
def test_sampled_tables_differ_but_look_the_same_to_the_mover(players):
    rng = random.Random(0)
    for state in list(random_states(Aviary(num_players=players), 1))[:-1]:
        seen = state.observe()["observation"]
        first, second = (View.of(seen).sample(rng) for _ in range(2))
        assert first != second
        assert np.array_equal(observe(first, state.to_move), seen)
        cards = [card for pile in (first.deck, first.tray, *first.hands) for card in pile]
        assert len(cards) == len(set(cards))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: aviary.env(num_players=6), "2 to 5 players"),
        (lambda: Aviary("backend"), "rules of aviary"),
        (lambda: Aviary.from_notation(Aviary(num_players=3).notation()), "3 players, not 2"),
        (lambda: Aviary.from_notation(Aviary().notation().replace(";3/", ";4/")), "that food"),
        (lambda: Aviary.parse_move("amber wern"), "did you mean 'amber-wren'"),
        (lambda: View.of(Aviary().observe(1)), "another's turn"),
        (lambda: View.of(np.zeros(5)), "not an observation"),
    ],
)
def test_a_mistake_is_named(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
