"""The README and the manual work as printed.

A page's `python` and shell fences run from top to bottom in an empty folder, and its Python fences
share their variables. A comment on the line before a fence changes that:

    <!-- not run: reason -->
    <!-- file: name -->       saves the fence under that name, for those after it
"""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import typer.main

from tests.helpers import ROOT
from uttt_cli.main import build_app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHELLS = ("sh", "bash", "shell", "console")
FENCE = re.compile(
    r"^(?: *<!-- (?P<rule>not run|file): (?P<detail>[^\n]+?) -->\n+)?"
    r" *```(?P<language>\w*)\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_shell(code, place):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", code],
        env=os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)},
        input="",
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, f"{place}\n{code}\n{done.stderr[-2000:]}"


@every_page
def test_every_snippet_runs_as_printed(page, tmp_path, monkeypatch):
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
            run_shell(code, f"{page.name}, line {lines_before + 1}")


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
