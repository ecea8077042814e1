import dataclasses
import json
import pickle

import numpy as np
import pytest
import safetensors.numpy
import torch

from algorithms import AZPolicy, RandomPolicy
from algorithms.networks.checkpoint import FORMAT, PACKAGED, Architecture, Network
from algorithms.networks.compact import CompactEvaluator
from algorithms.networks.features import write_inputs
from algorithms.networks.inference import make_model
from algorithms.networks.modules import find_device, inputs_for, load_module
from tests.helpers import RULE_SETS, play_game, random_game, small_network
from tests.naive import LINES, NaiveGame, has_line
from uttt_env import InputError, State
from uttt_env.errors import Failure

STATES = [s for seed in range(12) for s in random_game(seed, RULE_SETS[seed % 3])[0][:-1]]
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def torch_answers(network):
    module = load_module(network).eval()
    with torch.no_grad():
        logits, values = module(
            torch.tensor(inputs_for(module, "uttt", State.records(STATES))).float()
        )
    return logits.numpy(), values.numpy()


def policies(logits):
    masks = np.array([state.observe()["action_mask"] for state in STATES])
    return torch.tensor(np.where(masks, logits, -np.inf)).softmax(dim=1).numpy()


@pytest.mark.parametrize("make", [lambda: Network.load(PACKAGED), small_network])
def test_the_kernel_equals_torch_within_the_stated_tolerance(make):
    network = make()
    logits, values = CompactEvaluator(network).evaluate(State.records(STATES))
    expected_logits, expected_values = torch_answers(network)
    np.testing.assert_allclose(values, expected_values, atol=0.02)
    np.testing.assert_allclose(policies(logits), policies(expected_logits), atol=0.02)
    assert abs(values - expected_values).mean() < 0.003


def test_the_incremental_layer_does_not_depend_on_what_came_before():
    evaluator = CompactEvaluator(Network.load(PACKAGED))
    _, together = evaluator.evaluate(State.records(STATES))
    assert together.tolist() == [evaluator.evaluate(state.record())[1][0] for state in STATES]


def test_large_weights_of_one_sign_do_not_overflow():
    network = small_network(hidden=300)
    network.tensors.update({name: abs(tensor) * 30 for name, tensor in network.tensors.items()})
    logits, _ = CompactEvaluator(network).evaluate(State.records(STATES))
    np.testing.assert_allclose(
        logits[logits != 0], torch_answers(network)[0][logits != 0], rtol=0.05
    )


def naive_inputs(game):
    sides, large = (game.to_move, 1 - game.to_move), game.large()

    def completes(squares, side):
        return [
            squares[n] is None and has_line([*squares[:n], side, *squares[n + 1 :]], side)
            for n in range(9)
        ]

    def has_room(squares, side):
        return any(all(squares[n] in (None, side) for n in line) for line in LINES)

    inputs = []
    for board, result in zip(game.boards, large, strict=True):
        marks = [owner == side for side in sides for owner in board]
        wins = [bit for side in sides for bit in completes(board, side)]
        inputs += marks + wins if result is None else [0] * 36
    inputs += [result == kind for kind in (*sides, "drawn") for result in large]
    inputs += [game.forced == board for board in range(9)]
    dead = {
        s: [large[n] is None and not has_room(game.boards[n], s) for n in range(9)] for s in sides
    }
    inputs += [wins and not dead[s][n] for s in sides for n, wins in enumerate(completes(large, s))]
    inputs += dead[sides[0]] + dead[sides[1]]
    inputs += [game.forced is None]
    inputs += [
        not has_room(["dead" if dead[s][n] else large[n] for n in range(9)], s) for s in sides
    ]
    inputs += [large.count(None) == count for count in range(10)]
    inputs += [game.rules == "backend", game.rules == "most_boards"]
    lead = large.count(sides[0]) - large.count(sides[1])
    return inputs + [game.rules == "most_boards" and lead == n for n in range(-9, 12)]


@pytest.mark.parametrize("rules", RULE_SETS)
def test_features_equal_their_naive_definition(rules):
    for seed in range(3):
        (states, actions), game = random_game(seed, rules), NaiveGame(rules)
        write_inputs(State.records(states[:-1]), inputs := np.zeros((len(actions), 432), np.int8))
        for row, action in zip(inputs, actions, strict=True):
            assert row.tolist() == naive_inputs(game)
            game.play(action)


@pytest.mark.parametrize("device", DEVICES)
def test_the_folded_resnet_equals_the_one_that_learns(device):
    network = small_network("resnet", blocks=2)
    model, expected = make_model(network, device), np.column_stack(torch_answers(network))
    observations, answers = model.reserve(300)
    for first, rows in [(0, 300), (100, 7), (200, 300), (50, 7)]:  # a GPU replays the later two
        observations[:rows] = [state.observe()["observation"] for state in STATES[first:][:rows]]
        model.evaluate(rows)
        tolerance = 1e-4 if device == "cpu" else 0.03
        np.testing.assert_allclose(answers[:rows], expected[first:][:rows], atol=tolerance)


@pytest.mark.parametrize("device", DEVICES)
def test_a_resnet_checkpoint_plays_as_az(device, tmp_path):
    small_network("resnet").save(path := tmp_path / "net.safetensors")
    with AZPolicy(64, checkpoint=path, device=device, seed=0) as policy:
        assert policy.analyze(State()).nodes == 64
        assert play_game(policy, RandomPolicy(seed=0))[1].is_over


def test_a_network_that_overflows_is_reported(tmp_path):
    network = small_network("resnet")
    network.tensors["policy.weight"][:] = 3e38
    network.save(path := tmp_path / "net.safetensors")
    with pytest.raises(Failure, match="not finite"):
        AZPolicy(checkpoint=path, device="cpu")


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_missing_gpu_is_named():
    assert find_device("auto").type == "cpu"
    with pytest.raises(InputError, match="'cuda' was asked for"):
        find_device("cuda")


def with_tensor(name, value):
    def write(path):
        network = small_network()
        dataclasses.replace(network, tensors=network.tensors | {name: value}).save(path)

    return write


def with_header(**changes):
    def write(path):
        header = {"format": FORMAT.name, "version": 1, "game": "uttt", "architecture": {}} | changes
        safetensors.numpy.save_file(small_network().tensors, path, {"uttt": json.dumps(header)})

    return write


def enormous(path):
    header = json.dumps({"w": {"dtype": "F32", "shape": [2**40], "data_offsets": [0, 2**42]}})
    path.write_bytes(len(header).to_bytes(8, "little") + header.encode())


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_bytes(PACKAGED.read_bytes()[:-1]), "truncated"),
        (lambda path: path.write_bytes(b""), "truncated"),
        (lambda path: path.write_bytes(pickle.dumps({"weights": [1]})), "not a safetensors"),
        (enormous, "truncated"),
        (lambda path: safetensors.numpy.save_file({"w": np.ones(2)}, path), "not a file that uttt"),
        (with_header(version=2), "upgrade"),
        (with_header(format="uttt-samples"), "'uttt-network' is needed"),
        (with_header(game=["go"]), "unknown game"),
        (with_header(architecture={"hidden": 10**12}), "hidden"),
        (with_header(architecture={"kind": "custom"}), "module="),
        (
            with_header(
                architecture=Architecture(kind="resnet", blocks=80, channels=1024).model_dump()
            ),
            "do not fit",
        ),
        (with_tensor("first.bias", np.ones(3, "f")), "'first.bias' has shape"),
        (with_tensor("value.bias", np.array([np.nan], "f")), "not finite"),
    ],
)
def test_a_bad_checkpoint_gets_one_line(write, cause, tmp_path):
    write(path := tmp_path / "net.safetensors")
    with pytest.raises(InputError, match=cause) as error:
        AZPolicy(checkpoint=path)
    assert "\n" not in str(error.value)
