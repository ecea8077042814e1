"""Run by `test_ray.py` like `ray_scenario.py`: the manual's recipe, as far as the head runs it.

`scripts/offline.sh` holds Ray to one machine, so it refuses the line for the others.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from tests.helpers import ROOT


def main(folder):
    manual = (ROOT / "docs" / "scaling.md").read_text()
    recipe = re.search(r"```sh\n(ray .*?)\n```", manual, re.DOTALL)[1].replace("HEAD", "127.0.0.1")
    shutil.copytree(ROOT / "configs", folder / "configs")
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    groups = []

    def run(line):
        """Each line leads a process group, to which Ray's daemons belong."""
        with (folder / "log").open("w") as log:
            shell = subprocess.Popen(
                line, shell=True, cwd=folder, stdout=log, stderr=log, start_new_session=True
            )
        groups.append(shell.pid)
        return [shell.wait(200), (folder / "log").read_text()]

    try:
        lines = [line for line in recipe.splitlines() if "# on each other" not in line]
        found = {"lines": list(map(run, lines))}
        found["wrong_token"] = run(f"RAY_AUTH_TOKEN=wrong {lines[-1]}")
        found["no_token"] = run(f"HOME={folder} {lines[-1]}")
    finally:
        for group in groups:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)
    print(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
