"""That what omwatch installs, and what checks it, is there for each platform."""

import itertools
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PYTHONS = ("3.11", "3.12", "3.13", "3.14")


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_every_extra_resolves_to_wheels_on_macos():
    def resolved(machine, python, *options):
        command = [Path(sys.executable).with_name("uv"), "pip", "compile", "--quiet", ROOT / "pyproject.toml"]
        command += [
            "--extra=mcp",
            "--extra=semantic",
            "--extra=web",
            "--no-header",
            "--no-annotate",
            *options,
        ]
        command += [f"--python-platform={machine}-apple-darwin", f"--python-version={python}"]
        env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return set(done.stdout.split())

    targets = list(itertools.product(("aarch64", "x86_64"), PYTHONS))
    with ThreadPoolExecutor(len(targets)) as pool:
        wheels = dict(
            zip(
                targets,
                pool.map(lambda target: resolved(*target, "--only-binary=:all:"), targets),
                strict=True,
            )
        )
    without_onnx = [
        target for target, pins in wheels.items() if not any(pin.startswith("onnxruntime") for pin in pins)
    ]
    assert without_onnx == [("x86_64", "3.14")]
    # pipx is not told to take wheels only, so it must come to the same versions by itself.
    assert resolved("x86_64", "3.13") >= {
        pin for pin in wheels["x86_64", "3.13"] if pin.startswith("cryptography")
    }


def test_the_workflow_passes_actionlint():
    program = shutil.which("actionlint") or shutil.which(ROOT / ".tools/actionlint/bin/actionlint")
    if program is None:
        pytest.skip("actionlint is not installed. `make test` installs it with micromamba.")
    done = subprocess.run([program, *ROOT.glob(".github/workflows/*")], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_windows_is_told_to_use_wsl():
    program = "import sys, omwatch.cli; sys.platform = 'win32'; omwatch.cli.main()"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stderr.count("\n") == 1
    assert "WSL" in done.stderr
