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
from algorithms.networks.inference import make_model
from algorithms.networks.modules import find_device, load_module, observations_of
from tests.helpers import (
    DATA,
    EXAMPLE,
    RULE_SETS,
    compact_inputs,
    play_game,
    random_game,
    small_network,
)
from uttt_env import InputError, State
from uttt_env.errors import Failure

STATES = [s for seed in range(12) for s in random_game(seed, RULE_SETS[seed % 3])[0][:-1]]
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def torch_answers(network):
    encode = compact_inputs if network.architecture.kind == "compact" else observations_of
    with torch.no_grad():
        inputs = torch.tensor(encode("uttt", State.records(STATES))).float()
        logits, values = load_module(network).eval()(inputs)
    return logits.numpy(), values.numpy()


def policies(logits):
    masks = np.array([state.observe()["action_mask"] for state in STATES])
    return torch.tensor(np.where(masks, logits, -np.inf)).softmax(dim=1).numpy()


@pytest.mark.parametrize("make", [lambda: Network.load(PACKAGED), small_network])
def test_the_kernel_equals_torch_within_the_stated_tolerance(make):
    network = make()
    logits, values, draws = CompactEvaluator(network).evaluate(State.records(STATES))
    expected_logits, expected_values = torch_answers(network)
    np.testing.assert_allclose(values, expected_values, atol=0.03)
    np.testing.assert_allclose(policies(logits), policies(expected_logits), atol=0.03)
    assert abs(values - expected_values).mean() < 0.003
    inputs = torch.tensor(compact_inputs("uttt", State.records(STATES))).float()
    np.testing.assert_allclose(draws, load_module(network).draw_chances(inputs).detach(), atol=0.03)


def test_the_incremental_layer_does_not_depend_on_what_came_before():
    evaluator = CompactEvaluator(Network.load(PACKAGED))
    _, together, _ = evaluator.evaluate(State.records(STATES))
    assert together.tolist() == [evaluator.evaluate(state.record())[1][0] for state in STATES]


def test_a_version_1_network_ignores_the_tactical_inputs():
    path = DATA / "az-run-v1" / "best.safetensors"
    stored, loaded = safetensors.numpy.load_file(path), Network.load(path).tensors
    inputs = compact_inputs("uttt", State.records(STATES))
    np.testing.assert_allclose(
        inputs @ loaded["first.weight"].T, inputs[:, :432] @ stored["first.weight"].T, atol=1e-5
    )


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("az-run-v1", (0.051129, 0.5)),
        ("az-run-v2", (-0.044224, 0.5)),
        ("az-run-v3", (-0.044224, 0.52634)),
    ],
)
def test_a_stored_network_answers_as_it_did_when_saved(sample, expected):
    evaluator = CompactEvaluator(Network.load(DATA / sample))
    _, (value,), (draw,) = evaluator.evaluate(State.from_notation(EXAMPLE).record())
    assert (value, draw) == pytest.approx(expected, abs=1e-4)


def test_large_weights_of_one_sign_do_not_overflow():
    network = small_network(hidden=300)
    network.tensors.update({name: abs(tensor) * 30 for name, tensor in network.tensors.items()})
    logits, _, _ = CompactEvaluator(network).evaluate(State.records(STATES))
    np.testing.assert_allclose(
        logits[logits != 0], torch_answers(network)[0][logits != 0], rtol=0.05
    )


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
