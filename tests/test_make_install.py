"""make install and make uninstall, and the units that they install."""
import contextlib
import re
import shlex
import socket
import subprocess

import pytest

from support.installing import (
    assert_runs_a_tool, files_in, make, make_built, open_folder)
from support.relay import Relay
from support.server import ROOT
from support.wait import PATIENCE

UNIT = "lib/systemd/system/muster.service"
CONFIG = "etc/muster/muster.conf"
RELAY_UNIT = "lib/systemd/system/muster-relayd.service"
RELAY_CONFIG = "etc/default/muster-relayd"


@pytest.fixture
def folder():
    with open_folder() as path:
        yield path


@pytest.fixture(scope="module")
def prefix():
    with open_folder() as path:
        make_built("install", f"PREFIX={path}")
        yield path


def analyze(*words):
    return subprocess.run(["systemd-analyze", *words], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def test_destdir_stages_what_prefix_names(folder):
    stage = folder / "a stage"
    places = f"DESTDIR={stage}", "PREFIX=/opt/agents"
    make_built("install", *places, umask=0o077)
    root = stage / "opt/agents"
    assert len(files_in(stage)) == len(files_in(root))
    assert files_in(root) >= {
        "bin/muster", "libexec/muster/muster-toolbox", CONFIG,
        RELAY_CONFIG, "lib/sysusers.d/muster-relayd.conf",
        *(f"share/man/man{page.suffix[1]}/{page.name}"
          for page in (ROOT / "man").iterdir())}
    assert ("ExecStart=/opt/agents/bin/musterd --data-dir /var/lib/muster"
            f" --config /opt/agents/{CONFIG} ") in (root / UNIT).read_text()
    for path in stage.rglob("*"):
        assert path.stat().st_mode & 0o777 in (0o644, 0o755), path
        assert path.is_dir() or b"@PREFIX@" not in path.read_bytes(), path

    make_built("uninstall", *places)
    assert not files_in(stage)
    assert not list(stage.rglob("muster"))


def test_edited_settings_outlast_install_and_uninstall(folder):
    places = f"DESTDIR={folder}", "PREFIX=/usr"
    for name in CONFIG, RELAY_CONFIG:
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text("# Edited\n")
    make_built("install", *places)
    said = make_built("uninstall", *places).stdout
    assert files_in(folder) == {CONFIG, RELAY_CONFIG}
    for name in CONFIG, RELAY_CONFIG:
        assert f"Kept {folder / name}," in said
        assert (folder / name).read_text() == "# Edited\n"


@pytest.mark.parametrize("target", ["install", "uninstall"])
@pytest.mark.parametrize("bad", ["relative", "/two words", ""])
def test_a_prefix_that_no_unit_could_name_is_refused(folder, target, bad):
    result = make(target, f"DESTDIR={folder}/", f"PREFIX={bad}", check=False)
    assert "PREFIX must be" in result.stdout
    assert not list(folder.iterdir())


def test_installing_over_a_running_server_is_half_an_upgrade(
        prefix, make_server):
    server = make_server(build=prefix).start()
    make_built("install", f"PREFIX={prefix}")
    assert_runs_a_tool(server)
    running = f"/proc/{server.process.pid}/exe"
    assert not (prefix / "bin/musterd").samefile(running)
    assert server.cli("upgrade").returncode == 0
    assert (prefix / "bin/musterd").samefile(running)


def test_systemd_understands_the_whole_unit(prefix):
    result = analyze("verify", "--man=no", prefix / UNIT, prefix / RELAY_UNIT)
    # It also reports on this host's own units.
    assert "muster" not in result.stdout
    assert result.returncode == 0


@pytest.mark.parametrize("unit, tenths", [(UNIT, 30), (RELAY_UNIT, 20)])
def test_a_units_exposure_is_low(prefix, unit, tenths):
    result = analyze("security", "--offline=yes", f"--threshold={tenths}",
                     prefix / unit)
    assert result.returncode == 0, result.stdout


def test_the_relays_unit_starts_once_the_sample_is_filled_in(prefix):
    unit = dict(re.findall(
        r"^(\w+)=(.*)", (prefix / RELAY_UNIT).read_text(), re.M))
    assert unit["EnvironmentFile"] == f"-{prefix / RELAY_CONFIG}"
    [sample] = re.findall(r'^#RELAY_OPTIONS="(.*)"$',
                          (prefix / RELAY_CONFIG).read_text(), re.M)

    def condition(**env):
        return subprocess.run(
            shlex.split(unit["ExecCondition"].replace("$$", "$")), env=env,
            capture_output=True, text=True)

    unset = condition()
    assert unset.returncode == 1 and RELAY_CONFIG in unset.stdout
    assert condition(RELAY_OPTIONS=sample).returncode == 0

    with contextlib.closing(Relay(zone="example.org")) as relay, \
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(relay.home / "notify"))
        systemd.settimeout(PATIENCE)
        command = unit["ExecStart"].replace("$RELAY_OPTIONS", re.sub(
            r"/etc/muster-relay/\S+", str(relay.certificate), sample)
        ).replace("/var/lib/muster-relay", str(relay.home / "data"))
        relay.process = subprocess.Popen(
            [*command.split(), "--address", relay.ip, "--port", "0"],
            env={"NOTIFY_SOCKET": systemd.getsockname()})
        assert systemd.recv(100) == b"READY=1"
