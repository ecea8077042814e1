import importlib.util
import json

import numpy as np
import onnxruntime
import pytest
import torch

from algorithms import load_module, save_module
from algorithms.networks.onnx_export import export_onnx
from algorithms.networks.tensor_inputs import tensor_inputs
from tests.helpers import (
    DATA,
    RULE_SETS,
    compact_inputs,
    observations_of,
    random_game,
    small_network,
)
from uttt_env import InputError
from uttt_env.games import board_class

STATES = [state for rules in RULE_SETS for state in random_game(1, rules)[0][:-1]]


class Tiny(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.logits = torch.nn.Parameter(torch.linspace(0, 1, 81))

    def forward(self, observations):
        marks = observations[..., 0].flatten(1)
        return self.logits.where(marks == 0, -torch.inf), marks.mean(dim=1, keepdim=True), marks


class Branching(Tiny):
    def forward(self, observations):
        logits, values, _ = super().forward(observations)
        return logits, values + 0.5 if observations[..., 0].sum() > 5 else values


class Normed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.RMSNorm(810), torch.nn.Linear(810, 82))

    def forward(self, observations):
        outputs = self.layers(observations.flatten(1))
        return outputs[:, :81], outputs[:, 81].tanh()


def check_model(path, module):
    session, observations = onnxruntime.InferenceSession(path), observations_of(STATES)
    logits, values = session.run(["logits", "values"], {"observations": observations.numpy()})
    with torch.no_grad():
        wanted = module(observations)
    assert logits == pytest.approx(wanted[0].numpy(), abs=1e-4)
    assert values == pytest.approx(wanted[1].flatten().numpy(), abs=1e-4)
    metadata = session.get_modelmeta().custom_metadata_map
    assert metadata == {"format": "uttt-onnx", "version": "1", "game": "uttt"}


@pytest.mark.parametrize("kind", ["pattern", "compact", "resnet"])
def test_onnxruntime_answers_as_the_module_does(uttt, tmp_path, kind):
    small_network(kind).save(tmp_path / "network")
    done = uttt("export", tmp_path / "network", "--onnx", tmp_path / "a.onnx", "--json")
    assert done.status == 0, done.err
    assert json.loads(done.out)["difference"] < 1e-4
    check_model(tmp_path / "a.onnx", load_module(tmp_path / "network"))
    assert b"modules.py" not in (tmp_path / "a.onnx").read_bytes()


@pytest.mark.parametrize("game", ["uttt", "tictactoe", "isolation"])
def test_the_compact_inputs_in_tensors_are_those_of_the_kernel(game):
    kind, rng, states = board_class(game), np.random.default_rng(0), []
    for rules in kind.rule_sets * 30:
        state = kind(rules)
        while not state.is_over:
            states.append(state)
            state = state.play(rng.choice(state.legal_actions()))
    assert np.array_equal(tensor_inputs(game, observations_of(states)), compact_inputs(states))


def test_a_module_with_rms_norm_is_exported_in_silence(tmp_path, capfd):
    save_module(module := Normed(), tmp_path / "network")
    export_onnx(tmp_path / "network", tmp_path / "a.onnx", Normed)
    check_model(tmp_path / "a.onnx", module)
    assert capfd.readouterr() == ("", "")


def test_a_module_that_gives_nan_is_told_so(tmp_path):
    class Broken(Tiny):
        def forward(self, observations):
            logits, values, _ = super().forward(observations)
            return logits * 0, values

    save_module(Broken(), tmp_path / "network")
    with pytest.raises(InputError, match="gives logits that are NaN"):
        export_onnx(tmp_path / "network", tmp_path / "a.onnx", Broken)


def test_your_own_module_is_exported_like_the_stored_sample(tmp_path):
    save_module(Tiny(), tmp_path / "network")
    export_onnx(tmp_path / "network", tmp_path / "a.onnx", Tiny)
    check_model(tmp_path / "a.onnx", Tiny())
    check_model(DATA / "network-v1.onnx", Tiny())


def test_a_module_that_branches_on_its_input_is_refused(tmp_path, capfd):
    save_module(Branching(), tmp_path / "network")
    with pytest.raises(InputError, match=r"cannot be exported: .*data-dependent"):
        export_onnx(tmp_path / "network", tmp_path / "a.onnx", Branching)
    assert not (tmp_path / "a.onnx").exists()
    assert capfd.readouterr() == ("", "")


def test_a_mistake_in_exporting_gets_one_line(uttt, tmp_path, monkeypatch):
    def refusal(checkpoint, name="mine.onnx"):
        done = uttt("export", checkpoint, "--onnx", tmp_path / name)
        assert (done.status, done.err.count("\n")) == (2, 1)
        return done.err

    (tmp_path / "mine.onnx").write_text("mine")
    assert "already exists" in refusal("packaged")
    assert "must end in .onnx" in refusal("packaged", "agent.html")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "its extra [onnx]" in refusal("packaged")
    assert (tmp_path / "mine.onnx").read_text() == "mine"
