"""Puts the data, the style and the scripts into one page."""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from string import Template

from xdsl_ttnn.targets.report.data import page_data
from xdsl_ttnn.targets.report.flow import ReplayedPlan

# They share one scope, and each uses only those before it.
SCRIPTS = (
    *("model", "summary", "timeline", "programs", "addresses", "memory"),
    *("graph", "table", "details", "start"),
)


def report_html(functions: Sequence[ReplayedPlan]) -> str:
    """Text from the input goes only into the JSON, and the scripts never parse it as markup."""
    style = _asset("page.css")
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in SCRIPTS)])
    data = json.dumps(page_data(functions), separators=(",", ":")).replace("<", "\\u003c")
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    page = Template(_asset("page.html"))
    return page.substitute(policy=policy, style=style, data=data, script=script)


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
