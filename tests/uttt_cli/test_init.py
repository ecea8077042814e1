"""`uttt init`, from a checkout and from a wheel."""

import shutil
import zipfile

from hatchling.builders.wheel import WheelBuilder

from tests.helpers import ROOT, python


def contents(home):
    files = [*(home / "configs").glob("*.*"), *(home / "docs" / "examples").glob("*.*")]
    return {file.relative_to(home): file.read_bytes() for file in files}


def test_it_fills_in_what_is_missing_and_keeps_an_edit(uttt, tmp_path):
    assert uttt("init", tmp_path).status == 0
    (edited := tmp_path / "configs" / "az.yaml").write_bytes(b"seed: 1")
    shutil.rmtree(tmp_path / "docs")
    assert "configs: 0 copied" in uttt("init", tmp_path).out
    assert contents(tmp_path) == contents(ROOT) | {edited.relative_to(tmp_path): b"seed: 1"}


def test_a_wheel_brings_every_preset_and_example(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(site := tmp_path / "site")
    code = "import uttt_cli.main as cli; print(cli.__file__); cli.main()"
    done = python("-c", code, "init", tmp_path / "work", cwd=site)
    assert done.stdout.startswith(str(site)), done.stderr
    assert contents(tmp_path / "work") == contents(ROOT)
