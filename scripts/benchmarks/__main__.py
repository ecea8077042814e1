"""`python -m scripts.benchmarks [NAME...]`: print figures. Run nothing else meanwhile."""

import importlib
import pkgutil
import sys

from scripts import benchmarks


def main(chosen: list[str]) -> None:
    modules = [found.name for found in pkgutil.iter_modules(benchmarks.__path__)]
    names = [name for name in modules if name not in ("__main__", "harness")]
    if unknown := set(chosen) - set(names):
        sys.exit(f"error: no benchmark '{min(unknown)}'; choose from {', '.join(names)}")
    for name in chosen or names:
        module = importlib.import_module(f"{benchmarks.__name__}.{name}")
        if not chosen and getattr(module, "ON_REQUEST", False):
            print(f"## {name}: long or needs a GPU, so it runs only when named")
            continue
        print(f"## {name}", flush=True)
        for figure in module.run():
            print(figure, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
