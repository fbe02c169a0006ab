"""Follows docs/tutorial.md, in an environment of its own that sees this one's packages."""

import os
import re
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from betimes.agent.settings import Settings, load_settings

PAGE = Path(__file__).parents[1] / "docs/tutorial.md"
# The scripts of the outer environment would not see what is installed in the inner one.
COMMANDS = """
set -e
pip() { python -m pip "$@" --no-build-isolation --no-deps --no-index; }
pytest() { python -m pytest "$@"; }
betimes() { python -c 'from betimes.cli import main; main()' "$@"; }
"""


@pytest.mark.slow
def test_the_tutorial_goes_from_nothing_to_a_plot(tmp_path):
    venv.create(inner := tmp_path / "env", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": inner}))
    (packages / "outer.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    environment = os.environ | {"PATH": f"{inner / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    package, last = tmp_path / "betimes-taste", None
    model = package / "betimes_taste.py"

    blocks = re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(), re.DOTALL)
    for (language, text), (following, _) in zip(blocks, [*blocks[1:], ("", "")], strict=True):
        if language == "sh":
            place = package if package.exists() else tmp_path
            last = subprocess.run(
                ["bash", "-c", COMMANDS + text], cwd=place, env=environment, capture_output=True, text=True
            )
            # The page shows output only where a command is meant to fail.
            assert last.returncode == (following == "text"), last.stdout + last.stderr
        elif language == "text":
            assert text.strip() in last.stdout
        elif language == "python":
            source, count = re.subn(r"    def forward.*?\n(?=\n\n)", text, model.read_text(), flags=re.DOTALL)
            assert count == 1
            model.write_text(source)
        else:
            (package / "settings.yaml").write_text(f"{text}plugins: [{model.name}]")
            assert load_settings(package / "settings.yaml", Settings).model["width"] == 64

    report = (package / "report/report.html").read_text()
    assert all(word in report for word in ("<svg", "taste", "camn"))
