import sys
from pathlib import Path

import pytest

from uttt_env import InputError
from uttt_env.user_code import fingerprint, resolve

FILES = {
    "bot.py": "import numpy\nLIMIT = 3\ndef make():\n    from team.parts import net\n",
    "team/parts/__init__.py": "",
    "team/parts/net.py": "from . import layers\nclass Net:\n    def make(): ...\n",
    "team/parts/layers.py": "import bot\n",
    "unused.py": "raise SystemExit('it ran')\n",
    "my-bot.py": "",
    "clashing.py": "from algorithms.mine import make\n",
    "algorithms/mine.py": "def make(): ...\n",
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, source in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(source)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("bot", "team")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        *((each, "make") for each in ("bot.make", "bot:make", "bot.py:make", "./bot.py::make")),
        ("team.parts.net.Net", "Net"),
        ("team/parts/net.py:Net.make", "Net.make"),
    ],
)
def test_code_is_found_however_it_is_named_and_the_path_is_left_alone(spelling, name):
    before = sys.path.copy()
    assert resolve(spelling).__qualname__ == name
    assert sys.path == before


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("bot.py", r"as in bot\.make$"),
        ("team/parts/net.py", r"as in team\.parts\.net\.Net$"),
        ("bot", "write module.name"),
        ("missing.py", "no such file"),
        ("my-bot.py:make", "letters, digits and _ only"),
        ("bot.mak", "has no attribute 'mak'$"),
        ("bot.LIMIT", "is 3, not a function"),
        ("unused.make", r"it ran \(unused.py, line 1\)"),
        ("clashing.make", "your algorithms has the name of a package of uttt-env"),
    ],
)
def test_a_wrong_name_is_corrected(spelling, message):
    with pytest.raises(InputError, match=message):
        resolve(spelling)


@pytest.mark.parametrize("name", FILES)
def test_a_fingerprint_covers_just_the_code_that_may_be_imported(name):
    before = fingerprint("bot.make")
    Path(name).write_text(FILES[name] + "changed = True\n")
    assert (fingerprint("bot.make") != before) == name.startswith(("bot", "team"))


def test_a_fingerprint_runs_nothing_and_ignores_line_endings():
    before = fingerprint("unused.make")
    Path("unused.py").write_bytes(FILES["unused.py"].replace("\n", "\r\n").encode())
    assert fingerprint("unused.py:make") == before != fingerprint("bot.make")
