"""Loads the plug-in, even where the wheel is not installed."""

from __future__ import annotations

import os
from typing import Any

PLUGIN = "ptxemu.pytest_plugin"


def add_plugin(_config: Any) -> None:
    plugins = [name for name in os.environ.get("PYTEST_PLUGINS", "").split(",") if name]
    if PLUGIN not in plugins:
        os.environ["PYTEST_PLUGINS"] = ",".join([*plugins, PLUGIN])
