"""What `make install` and `make deb` make of a fresh clone.

The clone is of HEAD, so commit a change before testing it here.
"""
import re
import shlex
import shutil
import subprocess

import pytest

from support import container
from support.installing import (
    assert_runs_a_tool, files_in, make, open_folder)
from support.server import ROOT

# Each of these asks for one defence to be left out.
CARELESS = ("CFLAGS=-O0 -fno-PIE -fno-stack-protector -U_FORTIFY_SOURCE",
            "LDFLAGS=-no-pie -Wl,-z,lazy,-z,norelro,-z,execstack")
RELAY_PAGES = {"muster-relay.7", "muster-relayd.8"}


def output(*command, **options):
    return subprocess.run(command, check=True, text=True,
                          stdout=subprocess.PIPE, **options).stdout


@pytest.fixture(scope="module")
def made():
    """A folder with prefix/, each .deb, and package/ and relay/ from those.

    The clone is gone.
    """
    with open_folder() as folder:
        clone = folder / "parent/clone"
        output("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone)
        make("install", f"PREFIX={folder}/prefix", *CARELESS, cwd=clone)
        make("deb", cwd=clone)
        for name, place in ("muster", "package"), ("muster-relayd", "relay"):
            [deb] = clone.glob(f"build/deb/{name}_*.deb")
            output("dpkg-deb", "--raw-extract",
                   deb.rename(folder / f"{name}.deb"), folder / place)

        litter = output("git", "status", "--short", "--ignored", cwd=clone)
        assert litter == "!! build/\n!! console/node_modules/\n"
        assert list(clone.parent.iterdir()) == [clone]
        shutil.rmtree(clone.parent)
        yield folder


@pytest.fixture(params=["prefix", "package/usr"])
def tree(request, made):
    return made / request.param


def test_it_runs_a_tool_with_the_checkout_gone(tree, make_server):
    server = make_server(build=tree).start()
    assert_runs_a_tool(server)
    assert b"<title>Muster</title>" in server.admin.get("/").body


@pytest.mark.parametrize("trees", [["prefix"], ["package", "relay"]])
def test_every_program_is_hardened(made, trees):
    files = [made / tree / name for tree in trees
             for name in files_in(made / tree)]
    programs = [file for file in files
                if file.read_bytes().startswith(b"\x7fELF")]
    assert len(programs) == len(list(ROOT.glob("*/main.c")))
    for program in programs:
        elf = output("readelf", "--wide", "--dynamic", "--program-headers",
                     "--dyn-syms", program, env={"LC_ALL": "C"})
        for defence in (r"\(FLAGS_1\).* PIE", r"GNU_RELRO", r"BIND_NOW",
                        r"GNU_STACK .* RW ", r"__stack_chk_fail",
                        r"__\w+_chk@"):
            assert re.search(defence, elf), f"{program.name} lacks {defence}"


def test_lintian_finds_no_error_or_warning(made):
    result = subprocess.run(
        ["lintian", "--no-cfg", "--no-override", "--fail-on", "error,warning",
         *made.glob("*.deb")], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_package_is_whole(made):
    package = made / "package"
    assert (package / "DEBIAN/conffiles").read_text() == (
        "/etc/muster/muster.conf\n")
    assert files_in(package / "usr") >= {
        "lib/sysusers.d/muster.conf", "share/muster/muster.apparmor",
        "share/bash-completion/completions/muster",
        "share/zsh/vendor-completions/_muster",
        *(f"share/man/man{page.suffix[1]}/{page.name}.gz"
          for page in (ROOT / "man").iterdir()
          if page.name not in RELAY_PAGES)}
    version = output("dpkg-deb", "--field", made / "muster.deb", "Version")
    assert output(package / "usr/bin/muster", "--version") == (
        f"muster {version}")


def test_the_relays_package_stands_alone(made, tmp_path):
    relay = made / "relay"
    files = {name for name in files_in(relay) if "DEBIAN/" not in name}
    assert not files & files_in(made / "package")
    assert {name.removeprefix("usr/") for name in files} >= {
        "bin/muster-relayd", "lib/sysusers.d/muster-relayd.conf",
        "lib/systemd/system/muster-relayd.service",
        *(f"share/man/man{page[-1]}/{page}.gz" for page in RELAY_PAGES)}
    assert (relay / "DEBIAN/conffiles").read_text() == (
        "/etc/default/muster-relayd\n")
    assert "systemd-sysusers" in (relay / "DEBIAN/postinst").read_text()
    needs = output("dpkg-deb", "--field", made / "muster-relayd.deb",
                   "Depends", "Pre-Depends", "Recommends")
    assert "libssl" in needs and "muster" not in needs

    command = relay / "usr/bin/muster-relayd", "--data-dir", tmp_path, "org"
    output(*command, "create", "acme")
    assert "acme" in output(*command, "list")


def in_container(made, volume, script):
    healthy = shlex.join(container.health_check())
    result = container.run(
        made / "package", volume, container.command(),
        f"until {healthy} >/dev/null 2>&1; do sleep 0.1; done; {script}")
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_dockerfiles_command_serves_without_user_namespaces(
        made, tmp_path):
    first = in_container(made, tmp_path, """
        muster agent create demo --model demo/script
        muster chat demo 'run echo $((6 * 7)) as $(id -u)'
        muster --json status""")
    assert "  | 42 as 10001\n" in first
    assert '"sandbox": "off"' in first
    assert "demo/script" in in_container(made, tmp_path, "muster agent list")


def test_the_health_check_fails_without_a_server(made, tmp_path):
    result = container.run(
        made / "package", tmp_path, container.health_check())
    assert result.returncode == 1
    assert result.stderr.startswith("muster: ")


def test_there_the_default_mode_stops_with_the_fix(made, tmp_path):
    *command, flag, mode = container.command()
    assert (flag, mode) == ("--sandbox", "off")
    result = container.run(made / "package", tmp_path, command)
    assert result.returncode == 1
    assert "Server ready" not in result.stdout
    assert "user namespaces" in result.stderr
    assert "use --sandbox off" in result.stderr
