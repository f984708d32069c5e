"""scripts/run, which is `make run`, and scripts/install-packages."""
import contextlib
import os
import shutil
import signal
import socket
import subprocess

import pexpect
import pytest

from support import processes
from support.server import BUILD, ROOT, assert_no_sanitizer_report
from support.wait import PATIENCE, until

RUN = [str(ROOT / "scripts/run"), str(BUILD / "bin")]
DEFAULT_MANAGEMENT_PORT = 9300


@pytest.fixture
def place(make_server):
    """A server that is never started, for its data directory."""
    place = make_server()
    yield place
    for log in place.data.glob("run.log"):
        assert_no_sanitizer_report(log.read_text())


def environment(place, **more):
    return {"PATH": os.environ["PATH"], "HOME": str(place.home),
            "TERM": "xterm", "MUSTER_DATA_DIR": str(place.data)} | more


def run(place, status=0, **variables):
    result = subprocess.run(
        RUN, env=environment(place, **variables), stdin=subprocess.DEVNULL,
        capture_output=True, encoding="utf-8", timeout=3 * PATIENCE)
    assert result.returncode == status, result.stderr
    return result


def is_serving(place):
    return place.cli("status").returncode == 0


def test_without_a_key_the_demo_runs_a_real_tool(place):
    stdout = run(place).stdout
    assert "a script, not a model" in stdout and "/#code=" in stdout
    assert f"  | {place.data.resolve()}/workspaces/" in stdout
    assert not is_serving(place)


@pytest.mark.parametrize("api, prefix, name", [
    ("anthropic", "ANTHROPIC", "claude-sonnet-4-6"),
    ("openai-chat", "OPENAI", "gpt-5-mini"),
    ("openai-chat", "OPENROUTER", "openai/gpt-5-mini"),
])
def test_a_later_run_picks_up_a_key(place, provider, api, prefix, name):
    run(place)
    provider.models = [name]
    provider.reply("A real answer.")
    result = run(place, **{f"{prefix}_API_KEY": provider.key,
                           f"{prefix}_BASE_URL": provider.base_url(api)})
    assert result.stdout.endswith("A real answer.\n")
    assert "script" not in result.stdout
    assert provider.key not in result.stdout + result.stderr


@pytest.mark.parametrize("variable", ["GEMINI_API_KEY", "GOOGLE_API_KEY"])
def test_googles_key_has_two_names(place, provider, variable):
    provider.models = ["gemini-3.5-flash"]
    result = run(place, GOOGLE_GEMINI_BASE_URL=provider.base_url("gemini"),
                 **{variable: provider.key})
    assert result.stdout.endswith("ok\n")
    assert provider.requests[0].api == "gemini"


def test_it_uses_and_spares_a_running_server(server, model, provider):
    assert run(server, MODEL=model).stdout.endswith("ok\n")
    assert len(provider.requests) == 1
    assert is_serving(server)


def test_it_moves_off_a_taken_port(place):
    with contextlib.ExitStack() as stack:
        # If this fails, the port is taken already.
        with contextlib.suppress(OSError):
            stack.enter_context(socket.create_server(
                ("127.0.0.1", DEFAULT_MANAGEMENT_PORT)))
        run(place)
    port = int((place.data / "ports").read_text().split()[0])
    assert port != DEFAULT_MANAGEMENT_PORT


def test_a_server_that_cannot_start_says_why(place):
    place.data.mkdir()
    (place.data / "admin.token").write_text("two words\n")
    assert "token must be" in run(place, status=1).stderr


@pytest.mark.parametrize("ending", [
    None, signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_the_server_outlives_control_c_but_not_the_chat(place, ending):
    with pexpect.spawn(RUN[0], RUN[1:], env=environment(place),
                       encoding="utf-8", timeout=PATIENCE) as child:
        child.expect_exact("you> ")
        child.send("run echo $((6*7)); sleep 600\r")
        child.expect_exact("| 42")
        child.sendintr()
        child.expect_exact("cancelled")
        child.expect_exact("you> ")
        assert is_serving(place)

        family = processes.tree(child.pid)
        if ending:
            child.kill(ending)
        else:
            child.sendeof()
        child.expect(pexpect.EOF)
        until(lambda: not any(process.is_alive() for process in family),
              f"the end of all of {family}")
        assert ending or child.wait() == 0


@pytest.fixture
def install(tmp_path):
    """Runs install-packages where the only package tools are these scripts."""
    def install(*groups, **scripts):
        for name, body in scripts.items():
            path = tmp_path / name.replace("_", "-")
            path.write_text(f"#!/bin/sh\n{body}\n")
            path.chmod(0o755)
        return subprocess.run(
            [ROOT / "scripts/install-packages", *groups], cwd=tmp_path,
            env={"PATH": str(tmp_path)}, capture_output=True, text=True,
            timeout=PATIENCE)

    for name in "env", "sort":
        (tmp_path / name).symlink_to(shutil.which(name))
    return install


def dpkg_query(lacking):
    return (f'for p; do [ "$p" = "{lacking}" ] ||'
            ' printf " installed:%s " "$p"; done')


def test_install_is_silent_when_nothing_is_missing(install):
    result = install("build", "lint", dpkg_query=dpkg_query("nothing"))
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_install_updates_and_adds_only_what_is_missing(install):
    result = install(
        "check", dpkg_query=dpkg_query("python3"), id="echo 1000",
        sudo='echo sudo; "$@"', apt_get="""
        case $* in *update) : >updated ;; esac
        [ -e updated ] && echo "apt-get $*"
        """)
    announcement, *calls = result.stdout.splitlines()
    assert result.returncode == 0
    assert announcement.endswith("through sudo: python3")
    assert calls[::2] == ["sudo", "sudo"]
    assert calls[1].endswith(" update")
    assert calls[3].endswith(" install -y --no-install-recommends python3")


def test_install_without_sudo_says_what_to_run(install):
    result = install("build", dpkg_query=dpkg_query("git"), id="echo 1000")
    assert result.returncode == 1
    assert "apt-get install git" in result.stderr


def test_install_without_dpkg_lists_the_packages_and_goes_on(install):
    result = install("build")
    assert result.returncode == 0
    assert "libevent-dev" in result.stderr
