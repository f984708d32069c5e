"""Pinned programs from conda-forge, kept under build/."""
import fcntl
import shutil
import subprocess

import pytest

from .server import ROOT

INSTALL_SECONDS = 900


def install(folder, package, program):
    """Return the program's path, or skip the test if nothing can install."""
    prefix = ROOT / "build" / folder
    # Another worker may be halfway through.
    with open(f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return _install(prefix, package, program)


def _install(prefix, package, program):
    path = prefix / "bin" / program
    if path.exists():
        return path
    installers = map(shutil.which, ("micromamba", "mamba", "conda"))
    installer = next(filter(None, installers), None)
    if installer is None:
        pytest.skip(f"needs micromamba, mamba or conda to install {package}")
    # Another install would touch hard links while a test is reading them.
    subprocess.run(
        [installer, "create", "--quiet", "--yes", "--copy", "--prefix", prefix,
         "--override-channels", "--channel", "conda-forge", package],
        check=True, timeout=INSTALL_SECONDS)
    return path
