"""Running a page's commands as a reader would: its ```sh blocks, in order, in one shell.

A block that starts or installs the service is fenced as ```shell, and is not run.
"""

import re
import subprocess
import sys
from pathlib import Path

from harness.processes import environment

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def run_page(page, api, folder, *, as_on_a_terminal=False):
    """Each block's output. The shell starts in `folder`, where `examples/` is as in a checkout.

    On a terminal, standard error is part of the output, and the reader goes on after a command fails.
    """
    if not (folder / "examples").exists():
        (folder / "examples").symlink_to(ROOT / "examples")
    end = "--- end of block ---"
    script = "".join(f"{block}echo; echo '{end}'\n" for block in blocks(page, "sh"))
    script = re.sub(r"(localhost|127\.0\.0\.1):8000", f"127.0.0.1:{api.base_url.port}", script)
    if as_on_a_terminal:
        script = f"set +e; exec 2>&1\n{script}"
    variables = environment(url=api.url) | {"no_proxy": "*"}
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
    command = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    return [output.strip() for output in done.stdout.split(end)[:-1]]
