"""Takes the examples out of the manual's pages, and runs them."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def link_checkout(folder):
    for name in ("tools", "examples"):
        (folder / name).symlink_to(ROOT / name)
    (folder / ".venv").symlink_to(sys.prefix)


def shell(*scripts, folder=None):
    path = f'PATH="{ROOT / "tools"}:{Path(sys.executable).parent}:$PATH"'
    command = ["sh", "-ec", "\n".join([path, *scripts])]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran
