"""`algorithms` and `trainers` are common names, and a user's own package can hide ours."""

from importlib.util import find_spec
from pathlib import Path


def name_clash(*packages: str) -> str | None:
    """Says which of `packages` would be imported from somewhere else, and what to do about it."""
    for name in packages:
        spec, ours = find_spec(name), Path(__file__).resolve().parents[1] / name / "__init__.py"
        if spec and spec.origin and (found := Path(spec.origin).resolve()) != ours:
            theirs = found.parent if spec.submodule_search_locations else found
            return (
                f"{theirs} hides the package '{name}' of uttt-env; rename it, or move it into a "
                "package of your own"
            )
    return None
