"""The `ttnn` module. It reads its environment on import, so `board.prepare` comes first."""

import importlib
from typing import Any

ttnn: Any = importlib.import_module("ttnn")
