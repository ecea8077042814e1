import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scripts.manual.presets import CONFIGS, described, preset_text
from tests.helpers import ROOT
from trainers.az.config import AZConfig
from trainers.core.config import read_layers
from uttt_env import InputError

CLEAN = "iterations: 10\nlearner:\n  learning_rate: 0.001\narena:\n  gating: false\n"


def load(source=None, *overrides):
    return AZConfig.from_settings(*read_layers(source, overrides))


def load_text(folder, text, encoding="utf-8"):
    (path := folder / "config.yaml").write_bytes(text.encode(encoding))
    return load(path)


@pytest.mark.parametrize(("trainer", "kind"), CONFIGS.items())
def test_a_default_preset_gives_every_default_with_its_help(trainer, kind):
    path = ROOT / "configs" / f"{trainer}.yaml"
    assert path.read_text() == preset_text(trainer), "run `make docs`"
    ((_, settings),) = read_layers(path, ())
    assert settings.keys() == kind().settings().keys()
    assert kind.from_settings(("preset", settings)) == kind()
    assert all(help for _, value, help in described(kind()) if value)


def test_a_mapping_may_give_a_path_object(tmp_path):
    assert load({"start_from": tmp_path}).start_from == str(tmp_path)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n\r\n"), "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN, "utf-16-le"),
        (CLEAN.upper(), "utf-8"),
        ("# café\n" + CLEAN, "cp1252"),
        ("```yaml\n" + CLEAN.replace(" ", "\xa0") + "```", "utf-8"),
        ("iterations: 010\nlearner.learning-rate: 1e-3\narena: {gating: off}\neval:\n", "utf-8"),
        (
            '{"iterations": "1e1", "learner": {"learning_rate": 1E-3}, "arena": {"gating": "No"}}',
            "utf-8",
        ),
    ],
)
def test_a_file_as_people_save_it_equals_the_clean_one(tmp_path, text, encoding):
    expected = load(None, "iterations=10", "learner.learning_rate=.001", "arena.gating=false")
    assert load_text(tmp_path, text, encoding) == load_text(tmp_path, CLEAN) == expected
    assert (expected.iterations, expected.learner.learning_rate) == (10, 0.001)


def test_a_written_config_reads_back(tmp_path):
    config = load(
        {"rules": ["backend", "most_boards"], "time_limit": "5m"}, "learner.learning_rate=1e-5"
    )
    assert load_text(tmp_path, config.as_yaml()) == config
    assert load({"seed": 1}, "seed=2", "seed=3").seed == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "selfplay:\n  simulatons: 5",
            "unknown key 'selfplay.simulatons'; did you mean 'selfplay.simulations'",
        ),
        ("iterations: 0", "'iterations' should be greater than or equal to 1, not '0'"),
        ("iterations: 1.5", "'iterations' should be a valid integer"),
        ("iterations:", "'iterations' should be a valid integer"),
        ("iterations: 1\niterations: 2", "line 2: key 'iterations' is given twice"),
        ("seed: 1\nSeed: 2", "given twice"),
        ("learner: 5", "'learner' is a section"),
        ("learner:\n\twindow: 5", "spaces, not tabs"),
        ("learner.learning_rate: .nan", "learning_rate"),
        ("learner.learning_rate: 0,001", "learning_rate"),
        ("learner.decay_from: 1e6", "must not come before"),
        ("network.kind: resent", "did you mean 'resnet'"),
        ("selfplay.search: gumble", "did you mean 'gumbel'"),
        ("rules: most", "unknown rules"),
        ("device: gpu", "unknown device"),
        ("version: 2", "version 2 is unknown"),
        ("seed: 1\n\x01", "not (plain )?text"),
        ("- 1", "expected lines of 'key: value'"),
        ("a: &a [1]\nb: [*a, *a]", "aliases"),
        ("a: " + "[" * 5000, "nested"),
        ("#" * 200_000, "larger than the limit"),
        ("seed: !!python/object/apply:os.getpid []", "'seed' should be"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_config_gets_one_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause) as error:
        load_text(tmp_path, text)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    "overrides",
    [
        ("selfplay.games=1e7", "learner.window=1e3"),
        ("arena.games=1e7", "selfplay.parallel_games=1e7"),
    ],
)
def test_a_run_that_cannot_fit_in_memory_is_refused(overrides, monkeypatch):
    monkeypatch.setattr("trainers.az.config.installed_memory", lambda: 16 * 2**30)
    with pytest.raises(InputError, match="memory"):
        load(None, *overrides).check_machine()


@given(
    st.sampled_from(list(AZConfig().settings())),
    st.text("[]{}:,-?&*!|>'\"#%@ \n1e.a\0", max_size=8),
)
def test_any_override_gives_a_config_or_a_clear_error(key, value):
    with contextlib.suppress(InputError):
        assert isinstance(load(None, f"{key}={value}"), AZConfig)


def test_an_accent_in_a_windows_file_is_kept(tmp_path):
    assert load_text(tmp_path, "start_from: café", "cp1252").start_from == "café"


def test_the_pattern_network_is_refused_for_another_game():
    with pytest.raises(InputError, match="pattern network is for uttt"):
        load(None, "game=isolation", "network.kind=pattern")
