"""These tests run under `ptxemu exec`: see scripts/test-python."""

import os
import subprocess
import sys
import textwrap

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out by scripts/test-python --quick")


@pytest.fixture
def under_exec(tmp_path):
    """Runs a program under an `exec` of its own, and gives its status and its two outputs."""

    def run(source, *command, name="program.py"):
        (tmp_path / name).write_text(textwrap.dedent(source).lstrip("\n"))
        environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
        done = subprocess.run(
            ["ptxemu", "exec", "--", sys.executable, *(command or [name])],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            check=False,
        )
        return done.returncode, done.stdout

    return run
