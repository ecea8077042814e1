"""`python -m scripts.manual.notebook` writes the tutorial as a notebook, beside its page."""

import re
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"
NOTEBOOK = PAGE.with_suffix(".ipynb")


def notebook_text() -> str:
    parts = re.split(r"(?ms)^```python\n(.*?)^```$", PAGE.read_text("utf-8"))
    cells = [
        (new_code_cell if place % 2 else new_markdown_cell)(part.strip(), id=f"cell-{place}")
        for place, part in enumerate(parts)
        if part.strip()
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel})) + "\n"


if __name__ == "__main__":
    NOTEBOOK.write_text(notebook_text(), "utf-8")
