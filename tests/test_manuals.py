"""The manual pages leave nothing out, and their examples run.

test_cli.py and test_settings.py do the same for commands and settings.
"""
import ast
import re
import subprocess

import pytest

from support import manual
from support.island import island
from support.server import BUILD, ROOT
from support.wait import PATIENCE

PAGES_WITH_COMMANDS = [
    page for page in manual.PAGES
    if re.search(r"^(\.Dl )?\$ ", manual.source(page), re.MULTILINE)]

# Stands in for another host, and gives the examples their files.
PRELUDE = """
set -eo pipefail
ssh() { HOME=$HOME/$1 "${@:2}"; }
mount -t tmpfs none /opt
mkdir /opt/go /opt/mcp project
cd project
git init -q
echo "$KEY" | tee key.txt >token.txt
start() {
    musterd >"$HOME/out" 2>>"$LOG" &
    trap "kill $!; wait" EXIT
    until grep -qs 'Server ready' "$HOME/out"; do kill -0 $!; sleep 0.02; done
}
"""
FURNISH = """
start
muster provider add anthropic --api anthropic --base-url "$PROVIDER"
muster credential set anthropic-api-key:default <key.txt
"""


def test_every_route_is_in_the_manual():
    served = set()
    for folder in "api", "mgmtd", "channeld":
        for path in (ROOT / folder).rglob("*.c"):
            text = path.read_text()
            for name, value in re.findall(r'#define (\w+) ("/.*")', text):
                text = text.replace(name, value)
            rows = re.findall(
                r'\{\s*EVHTTP_REQ_(\w+),((?:\s*"[^"]*")+)', text)
            assert len(rows) == len(re.findall(r"\{\s*EVHTTP_REQ_", text))
            served |= {(method, re.sub(r'[\s"]', "", route))
                       for method, route in rows}
    described = {("GET", "/ws/chat")}  # It has a section of its own.
    for item in re.findall(r"^\.It Cm ([A-Z]+ .*Pa /.*)$",
                           manual.source("muster-api.7"), re.MULTILINE):
        for part in item.split(", Cm "):
            methods, _, routes = part.partition(" Pa ")
            routes = re.sub(r"(\S+)(/\w+) , \.{3}", r"\1\2 \1", routes)
            described |= {
                (method, re.sub(r":\w+", "*", route))
                for method in re.findall(r"[A-Z]+", methods)
                for route in re.findall(r"(?:^| )(/[^\s?]*)", routes)}
    assert len(served) > 60
    assert served == described


def test_every_option_of_the_server_is_in_the_manual():
    usage = subprocess.run([BUILD / "bin/musterd", "--help"], check=True,
                           capture_output=True, text=True).stdout
    options = re.findall(r"--([a-z-]+)", usage)
    assert "data-dir" in options
    assert [option for option in options
            if not re.search(rf"Fl (-help \| )?-{option}\b",
                             manual.section("musterd.8", "SYNOPSIS"))] == []


def test_every_program_has_a_page_and_every_reference_leads_to_one():
    names = {page.rpartition(".")[0] for page in manual.PAGES}
    programs = [*BUILD.glob("bin/*"), *BUILD.glob("libexec/muster/*")]
    assert programs and {path.name for path in programs} <= names
    assert {f"{name}.{number}" for page in manual.PAGES
            for name, number in re.findall(
                r"Xr (muster\S*) (\d)", manual.source(page))
            } <= set(manual.PAGES)


def test_every_guard_names_tests_that_exist():
    _, *guards = manual.section("muster-security.7", "GUARDS").split("\n.It ")
    assert guards
    for guard in guards:
        named = re.findall(r'^\.\\" (\S+): (test_\w+)$', guard, re.MULTILINE)
        assert named, guard
        for file, test in named:
            module = ast.parse((ROOT / f"tests/{file}.py").read_text())
            assert test in [getattr(node, "name", "") for node in module.body]


def as_script(display):
    """What "$ cat FILE" shows is written to the file."""
    lines = []
    for command, shown in re.findall(
            r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", display, re.MULTILINE):
        if file := re.fullmatch(r"cat (\S+)", command):
            lines.append(
                f"install -D /dev/stdin {file[1]} <<'END'\n{shown}END")
        elif command == "musterd":
            lines.append("start")
        else:
            lines.append(f"{{ {command}\n}} <key.txt")
    return "\n".join(lines)


@pytest.mark.parametrize("page", PAGES_WITH_COMMANDS)
def test_the_examples_run(page, make_server, request):
    # test_upgrade.py runs the way back from a migration.
    examples = "\n".join(as_script(display) for display in manual.displays(
        page) if "muster.db.v" not in display)
    setup = "" if page == "musterd.8" else FURNISH
    if setup and "agent create coder" not in examples:
        setup += "muster agent create coder --model demo/script\n"
    place = make_server()
    with island():
        provider = request.getfixturevalue("provider")
        provider.models.append("claude-sonnet-4-6")
        result = subprocess.run(
            ["unshare", "--mount", "--pid", "--kill-child", "--mount-proc",
             "bash", "-xc", PRELUDE + setup + examples],
            cwd=place.home, text=True, capture_output=True,
            timeout=2 * PATIENCE, env={
                "PATH": f"{BUILD}/bin:/usr/bin:/bin", "HOME": place.home,
                "LOG": place.home / "stderr", "KEY": provider.key,
                "PROVIDER": provider.base_url("anthropic")})
    assert result.returncode == 0, result.stderr
