"""The README and the manual work as printed.

A page's `python` and shell fences run from top to bottom in an empty folder, and its Python fences
share their variables. A comment on the line before a fence changes that:

    <!-- not run: reason -->
    <!-- file: name -->       saves the fence under that name, for those after it
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import nbformat
import numpy as np
import pytest
import typer.main
from IPython.core.formatters import DisplayFormatter
from PIL import Image

from scripts.manual import notebook, reference
from tests.helpers import ROOT, python
from uttt_cli.main import build_app
from uttt_env import State

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHELLS = ("sh", "bash", "shell", "console")
FENCE = re.compile(
    r"^(?: *<!-- (?P<rule>not run|file): (?P<detail>[^\n]+?) -->\n+)?"
    r" *```(?P<language>\w*)\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_shell(code, place, uttt):
    """Plain `uttt` commands run in this process, which saves loading the package for each."""
    lines = code.replace("\\\n", " ").splitlines()
    if all(line.startswith("uttt ") for line in lines) and not set(code) & set("$|<>&*~"):
        for line in lines:
            done = uttt(*shlex.split(line, comments=True)[1:])
            assert done.status == 0, f"{place}\n{line}\n{done.err[-2000:]}"
        return
    command = ["bash", "-e", "-o", "pipefail", "-c", code]
    done = subprocess.run(command, input="", capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{place}\n{code}\n{done.stderr[-2000:]}"


@every_page
def test_every_snippet_runs_as_printed(page, tmp_path, monkeypatch, uttt):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    for folder in ("configs", "docs", "scripts", "tests/data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    text, variables = page.read_text("utf-8"), {"__name__": "__main__"}
    for fence in FENCE.finditer(text):
        code, language = textwrap.dedent(fence["code"]), fence["language"]
        lines_before = text.count("\n", 0, fence.start("code"))
        if fence["rule"] == "file":
            Path(fence["detail"]).write_text(code, "utf-8")
        elif fence["rule"] is None and language == "python":
            exec(compile("\n" * lines_before + code, page, "exec"), variables)
        elif fence["rule"] is None and language in SHELLS:
            if language == "console":
                code = "\n".join(re.findall(r"^\$ (.*)", code, re.MULTILINE))
            run_shell(code, f"{page.name}, line {lines_before + 1}", uttt)


@every_page
def test_every_command_and_option_that_is_mentioned_exists(page):
    commands = typer.main.get_command(build_app()).commands
    mentions = r"(?:^ *|`|\$ |/bin/)uttt ([a-z][a-z-]*)([^`\n#]*)"
    for name, rest in re.findall(mentions, page.read_text("utf-8"), re.MULTILINE):
        assert name in commands
        options = {option for parameter in commands[name].params for option in parameter.opts}
        assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= {"--help", *options}, name


@every_page
def test_every_link_within_the_project_leads_somewhere(page):
    prose = FENCE.sub("", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_notebook_holds_just_the_tutorial_whose_blocks_are_run():
    assert notebook.NOTEBOOK.read_text("utf-8") == notebook.notebook_text(), "run `make docs`"
    cells = nbformat.read(notebook.NOTEBOOK, as_version=4).cells
    fences = [fence["code"].strip() for fence in FENCE.finditer(notebook.PAGE.read_text("utf-8"))]
    assert [cell.source for cell in cells if cell.cell_type == "code"] == fences


def test_the_site_builds_with_no_broken_link_and_explains_every_name_and_setting(tmp_path):
    done = python("-m", "mkdocs", "build", "--site-dir", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "uttt train-ppo" in (tmp_path / "reference" / "commands.html").read_text("utf-8")
    pages = reference.pages()
    assert not re.findall(r".*\|  \|\n", pages["reference/settings.md"])
    assert not re.findall(
        r"### (.*)\n\n```python\n.*\n```\n\n(?:\n|\1\()", pages["reference/python.md"]
    )


def test_a_notebook_shows_a_state_as_its_picture():
    state = State().play(40)
    shown, _ = DisplayFormatter().format(state)
    picture = Image.open(io.BytesIO(shown["image/png"]))
    assert (np.array(picture) == state.render_image()).all()
