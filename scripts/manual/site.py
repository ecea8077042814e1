"""The MkDocs hook that adds the README, as the front page, and the reference to the site."""

from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

from scripts.manual import reference

ROOT = Path(__file__).parents[2]


def on_files(files: Files, config: Any) -> Files:
    readme = (ROOT / "README.md").read_text("utf-8")
    licence = (ROOT / "LICENSE").read_text("utf-8")
    front = {"index.md": readme.replace("](docs/", "]("), "LICENSE": licence}
    for name, text in (front | reference.pages()).items():
        files.append(File.generated(config, name, content=text))
    return files
