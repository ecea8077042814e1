import ast
import collections
import graphlib
import importlib
import os
import subprocess
import sys

import pytest

from tests.helpers import ROOT, python

LAYERS = ["uttt_env", "algorithms", "trainers", "uttt_cli"]


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    forbidden = {*LAYERS[LAYERS.index(layer) + 1 :], "scripts", "tests"}
    for path in (ROOT / layer).rglob("*.py"):
        assert not forbidden.intersection(imported_packages(path)), path


@pytest.mark.parametrize("layer", LAYERS)
def test_no_module_imports_a_private_name_of_another(layer):
    for path in (ROOT / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert not [alias for alias in node.names if alias.name.startswith("_")], path


def import_graph():
    """Each module's imports: at its top, in functions, for types only, or by a name in a string."""
    paths = [path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]
    names = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths]
    modules = {
        name.removesuffix(".__init__"): path for name, path in zip(names, paths, strict=True)
    }
    graph = {}
    for module, path in modules.items():
        found = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                inner = [f"{node.module}.{alias.name}" for alias in node.names]
                found |= {name if name in modules else node.module for name in inner}
            elif isinstance(node, ast.Constant) and "." in str(node.value):
                found.add(str(node.value).partition(":")[0])
        graph[module] = found & modules.keys() - {module}
    games = {name for name in modules if name.rpartition(".")[0] == "algorithms.games"}
    graph["algorithms.games"] |= games  # it loads them by the game's name
    return graph


@pytest.mark.parametrize("depth", [2, 3, 9], ids=["subpackages", "inner subpackages", "files"])
def test_imports_form_no_circles(depth):
    graph = collections.defaultdict(set)
    for module, imported in import_graph().items():
        own, *others = (".".join(name.split(".")[:depth]) for name in (module, *imported))
        graph[own] |= set(others) - {own}
    graphlib.TopologicalSorter(graph).prepare()  # raises, and names the circle


def test_no_companion_game_imports_from_ultimate_tic_tac_toe():
    for module, imported in import_graph().items():
        if module.startswith(("uttt_env.companions", "uttt_env.games")):
            assert not [name for name in imported if name.startswith("uttt_env.ultimate")], module


def modules_loaded_by(code):
    done = python("-c", f"import sys\n{code}\nprint(*sys.modules)")
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


def test_playing_with_the_packaged_network_needs_no_torch():
    code = "import algorithms, uttt_env; algorithms.make_policy('az')(uttt_env.State())"
    assert not {"torch", "matplotlib", "websockets"} & modules_loaded_by(code)


def test_help_loads_neither_torch_nor_a_kernel():
    code = "from uttt_cli.main import build_app; build_app()(['--help'], standalone_mode=False)"
    assert not {"torch", "numba", "numpy"} & modules_loaded_by(code)


def test_searches_stay_within_their_arrays(tmp_path):
    """Runs the tests that fill trees and buffers again, with every index checked."""
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    environment["NUMBA_OPT"] = "1"  # compiling is nearly all of the time
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "bounds"]
    files = [
        "tests/algorithms/test_mcts.py",
        "tests/algorithms/test_az.py",
        "tests/algorithms/test_all_children.py",
        "tests/algorithms/test_minimax.py",
        "tests/algorithms/solvers",
        "tests/algorithms/test_batch_search.py",
        "tests/uttt_env/test_states.py",
        "tests/uttt_env/envs/test_gymnasium.py",
        "tests/trainers/test_selfplay.py",
    ]
    done = subprocess.run(
        [*command, *files], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:]


def test_every_benchmark_can_be_loaded():
    for path in (ROOT / "scripts" / "benchmarks").glob("[a-z]*.py"):
        module = importlib.import_module(f"scripts.benchmarks.{path.stem}")
        assert path.stem == "harness" or callable(module.run)
