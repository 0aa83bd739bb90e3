"""Has tt-mlir's parser and verifiers read many modules at once."""

import subprocess
import tempfile
from pathlib import Path

HELP = (
    "a program that runs tt-mlir's parser and verifiers on the files that it is given, "
    "and prints 'FILE: verified' or 'FILE: rejected: REASON' for each"
)


def rejections(verifier, texts):
    """Returns the reason for each rejected module, under its key in `texts`."""
    with tempfile.TemporaryDirectory() as folder:
        distinct = dict.fromkeys(texts.values())
        files = {text: Path(folder, f"{number}.mlir") for number, text in enumerate(distinct)}
        for text, file in files.items():
            file.write_text(text, encoding="utf-8")
        ran = subprocess.run([verifier, *files.values()], capture_output=True, text=True)
    verdicts = dict(line.partition(": ")[::2] for line in ran.stdout.splitlines())
    silence = f"no verdict: {ran.stderr[-200:]}"
    found = {key: verdicts.get(str(files[text]), silence) for key, text in texts.items()}
    return {key: verdict for key, verdict in found.items() if verdict != "verified"}
