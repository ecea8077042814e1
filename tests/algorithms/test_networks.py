import dataclasses
import itertools
import json
import pickle
import random

import numpy as np
import pytest
import safetensors.numpy
import torch

from algorithms import AZPolicy, RandomPolicy
from algorithms.games.uttt import patterns
from algorithms.networks.checkpoint import FORMAT, Architecture, Network
from algorithms.networks.compact import CompactEvaluator
from algorithms.networks.evaluator import make_evaluator
from algorithms.networks.inference import TorchModel
from algorithms.networks.pattern_inputs import by_kernel, by_tensors
from algorithms.networks.torch_io import module_of, new_module, weights_of
from algorithms.tensor_files import PACKAGED
from tests.helpers import (
    DATA,
    EXAMPLE,
    RULE_SETS,
    compact_inputs,
    observations_of,
    play_game,
    random_game,
    small_network,
)
from tests.naive import has_line
from uttt_env import InputError, State, States
from uttt_env.companions.isolation import Isolation
from uttt_env.companions.tictactoe import TicTacToe

STATES = [s for seed in range(12) for s in random_game(seed, RULE_SETS[seed % 3])[0][:-1]]
DEVICES = [
    "cpu",
    pytest.param(
        "mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS")
    ),
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def torch_answers(network, states=STATES):
    with torch.no_grad():
        return [each.numpy() for each in module_of(network).eval()(observations_of(states))]


def policies(logits):
    masks = np.array([state.observe()["action_mask"] for state in STATES])
    return torch.tensor(np.where(masks, logits, -np.inf)).softmax(dim=1).numpy()


@pytest.mark.parametrize(
    ("make", "tolerance"),
    [
        (lambda: Network.load("packaged"), 0.03),
        (lambda: Network.load("packaged-v1"), 0.03),
        (small_network, 0.03),
        (lambda: small_network("pattern"), 0.003),
        (lambda: small_network("pattern", hidden=300), 0.003),
    ],
)
def test_the_kernel_equals_torch_within_the_stated_tolerance(make, tolerance):
    network = make()
    logits, values, draws = make_evaluator(network).evaluate(State.records(STATES))
    expected_logits, expected_values, draw_logits, _ = torch_answers(network)
    np.testing.assert_allclose(values, expected_values, atol=tolerance)
    np.testing.assert_allclose(policies(logits), policies(expected_logits), atol=tolerance)
    np.testing.assert_allclose(draws, 1 / (1 + np.exp(-draw_logits)), atol=tolerance)
    assert abs(values - expected_values).mean() < tolerance / 10


@pytest.mark.parametrize("kind", [TicTacToe, Isolation])
def test_the_compact_module_reads_a_companions_observations_as_the_kernel_its_positions(kind):
    blank, states, rng = Network(kind.game, Architecture(kind="compact"), {}), [], random.Random(0)
    network = blank.with_stored(weights_of(new_module(blank)))
    for _ in range(10):
        state = kind()
        while not state.is_over:
            states.append(state)
            state = state.play(rng.choice(state.legal_actions()))
    _, values, _ = make_evaluator(network).evaluate(kind.records(states))
    np.testing.assert_allclose(values, torch_answers(network, states)[1], atol=1e-3)


@pytest.mark.bounds
def test_the_kernel_and_tensors_make_the_same_inputs_for_the_pattern_network():
    observations = observations_of(STATES)
    assert all(map(torch.equal, by_kernel(observations), by_tensors(observations)))
    boards, _ = by_kernel(torch.rand(50, *State.observation_shape).round())  # of no real game
    assert boards.max() < patterns.PATTERN_COUNT


def test_patterns_tell_apart_every_open_board_and_no_closed_ones_of_one_result():
    found = {}
    for cells in itertools.product((None, 0, 1), repeat=9):
        lines = [has_line(cells, side) for side in (0, 1)]
        if not all(lines):
            name = (
                "won" if lines[0] else "lost" if lines[1] else cells if None in cells else "drawn"
            )
            code = sum(3**at * (cell + 1) for at, cell in enumerate(cells) if cell is not None)
            assert found.setdefault(name, patterns.PATTERNS[code]) == patterns.PATTERNS[code]
    assert len(set(found.values())) == len(found) == 11_093 + 3
    assert len(np.unique(patterns.PATTERN_INPUTS, axis=0)) == patterns.PATTERN_COUNT


def test_the_incremental_layer_does_not_depend_on_what_came_before():
    evaluator = CompactEvaluator(Network.load("packaged-v1"))
    _, together, _ = evaluator.evaluate(State.records(STATES))
    assert together.tolist() == [evaluator.evaluate(state.record())[1][0] for state in STATES]


def test_a_version_1_network_ignores_the_tactical_inputs():
    path = DATA / "az-run-v1" / "best.safetensors"
    stored, loaded = safetensors.numpy.load_file(path), Network.load(path).tensors
    inputs = compact_inputs(STATES)
    np.testing.assert_allclose(
        inputs @ loaded["first.weight"].T, inputs[:, :432] @ stored["first.weight"].T, atol=1e-5
    )


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("az-run-v1", (0.051129, 0.5)),
        ("az-run-v2", (-0.044224, 0.5)),
        ("az-run-v3", (-0.044224, 0.52634)),
        ("az-run-v4", (-0.021225, 0.39510)),
    ],
)
def test_a_stored_network_answers_as_it_did_when_saved(sample, expected):
    evaluator = make_evaluator(Network.load(DATA / sample))
    _, (value,), (draw,) = evaluator.evaluate(State.from_notation(EXAMPLE).record())
    assert (value, draw) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("kind", "factor"), [("compact", 30), ("pattern", 1.5)])
def test_large_weights_of_one_sign_do_not_overflow(kind, factor):
    network = small_network(kind, hidden=300)
    network.tensors.update({name: abs(got) * factor for name, got in network.tensors.items()})
    logits, _, _ = make_evaluator(network).evaluate(State.records(STATES))
    legal = np.array([state.observe()["action_mask"] for state in STATES], bool)
    np.testing.assert_allclose(logits[legal], torch_answers(network)[0][legal], rtol=0.05)


@pytest.mark.parametrize("device", DEVICES)
def test_the_folded_resnet_equals_the_one_that_learns(device):
    network = small_network("resnet", blocks=2)
    model, expected = (
        TorchModel(module_of(network), device),
        np.column_stack(torch_answers(network)),
    )
    for first, rows in [(0, 300), (100, 7), (200, 300), (50, 7)]:
        answers = np.column_stack(model(States.of(STATES[first:][:rows]).observations()))
        tolerance = 1e-4 if device == "cpu" else 0.03
        np.testing.assert_allclose(answers, expected[first:][:rows], atol=tolerance)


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
    with pytest.raises(InputError, match="not finite"):
        AZPolicy(checkpoint=path, device="cpu")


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
        (lambda path: path.write_bytes(PACKAGED["packaged"].read_bytes()[:-1]), "truncated"),
        (lambda path: path.write_bytes(b""), "truncated"),
        (lambda path: path.write_bytes(pickle.dumps({"weights": [1]})), "not a safetensors"),
        (enormous, "truncated"),
        (
            lambda path: safetensors.numpy.save_file({"w": np.ones(2)}, path),
            "not a file of the format",
        ),
        (with_header(version=FORMAT.version + 1), "upgrade"),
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
