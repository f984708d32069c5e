"""Commands and fixtures for the tests of backup and restore."""
import contextlib
import json
import os
import pathlib
import random
import shutil
import subprocess
import tempfile

import pytest

from . import variant
from .chat import events, outcome
from .script import ToolCall
from .server import BUILD, Server, assert_no_sanitizer_report
from .user import IS_ROOT, USER
from .wait import PATIENCE

MIB = 1 << 20
AS_USER = {"user": USER.pw_uid, "group": USER.pw_gid,
           "extra_groups": []} if IS_ROOT else {}

needs_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")


def command(data, *words, build=BUILD):
    return [build / "bin/muster", "--data-dir", data, *words]


def muster(data, *words, build=BUILD, **options):
    result = subprocess.run(
        command(data, *words, build=build), env={}, timeout=PATIENCE,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options)
    result.stderr = result.stderr.decode()
    assert_no_sanitizer_report(result.stderr)
    return result


def summary(data, *words, **options):
    result = muster(data, "--json", *words, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def complaint(data, *words, **options):
    result = muster(data, *words, **options)
    assert result.returncode == 1 and not result.stdout, result
    assert len(result.stderr.splitlines()) == 1
    return result.stderr


@contextlib.contextmanager
def running(data, *words, **pipes):
    with subprocess.Popen(command(data, *words), env={}, bufsize=0,
                          stderr=subprocess.PIPE, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def remove(path):
    """Unlike shutil, these cope with any depth."""
    subprocess.run(["chmod", "-R", "u+rwx", path], check=True)
    subprocess.run(["rm", "-rf", path], check=True)


def noise(size):
    return random.Random(size).randbytes(size)


def contents(folder):
    """All that a restore must keep of each thing below a folder."""
    found = {}
    for path in folder.rglob("*"):
        info = path.lstat()
        found[path.relative_to(folder)] = (
            info.st_mode, info.st_mtime_ns // 10**9,
            os.readlink(bytes(path)) if path.is_symlink()
            else path.is_file() and path.read_bytes())
    return found


def bash(server, provider, conversation, line):
    provider.reply(ToolCall("bash", {"command": line}))
    frames = server.chat().turn(conversation)
    assert outcome(frames) == "completed"
    return events(frames, "tool_result")[0]["content"].strip()


@pytest.fixture(scope="module")
def stopped():
    """The data directory of a server that has run; tests take copies."""
    with contextlib.closing(Server()) as server:
        server.start().set_credential("some-key", "some value")
        server.stop()
        yield server.data


@pytest.fixture
def place():
    # Not pytest's tmp_path, which other users cannot enter.
    folder = pathlib.Path(tempfile.mkdtemp(prefix="muster-backup-"))
    folder.chmod(0o755)
    yield folder
    remove(folder)


@pytest.fixture
def data(stopped, place):
    shutil.copytree(stopped, place / "data",
                    ignore=shutil.ignore_patterns("run"))
    return place / "data"


@pytest.fixture
def work(data):
    (data / "workspaces/a").mkdir(parents=True)
    return data / "workspaces/a"


@pytest.fixture
def file(place):
    (place / "out").mkdir()
    return place / "out/backup.tar.gz"


@pytest.fixture
def target(place):
    return place / "new/data"


@pytest.fixture(scope="module")
def public_build():
    """The programs, where a user other than the builder can run them."""
    return variant.copy()
