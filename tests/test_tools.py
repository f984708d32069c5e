"""The built-in tools, as a model uses them through a real server."""
import json
import re
import stat

import pytest

from support.chat import events, outcome
from support.script import ToolCall
from support.wait import until

pytestmark = [pytest.mark.shared, pytest.mark.long]

FFFD = "\ufffd"
LEFT_OUT = re.compile(
    r"\n\[\.\.\. (\d+) bytes \((\d+) lines\) left out \.\.\.\]\n")


def numbered(first, last):
    return "".join(f"{n}\n" for n in range(first, last + 1))


def test_every_advertised_parameter_is_accepted(tools):
    tools.put({"a": "a"})
    samples = {"string": "a", "integer": 1, "number": 30, "boolean": True}

    def sample(schema):
        if schema["type"] == "array":
            return [sample(schema["items"])]
        if schema["type"] == "object":
            return {name: sample(member)
                    for name, member in schema["properties"].items()}
        return samples[schema["type"]]

    offered = {tool["name"]: tool["input_schema"]
               for tool in tools.provider.requests[0].body["tools"]}
    for name in ("read", "bash", "edit", "write", "grep", "find", "ls"):
        full = sample(offered[name])
        least = {key: full[key] for key in offered[name].get("required", [])}
        for input in (full, least):
            assert "bad input" not in tools.call(name, **input)["content"]


def test_bad_input_names_its_cause(tools):
    tools.put({"file": "text", "folder/file": ""})
    tools.bash("mkfifo pipe; ln -s loop loop")
    for name, input, cause in [
        ("read", {}, '"path" is required'),
        ("read", {"file_path": "file"}, 'unknown parameter "file_path"'),
        ("read", {"path": "file", "limit": "9"}, '"limit" must be a whole'),
        ("read", {"path": "x" * 100000}, "1 to 8192 bytes"),
        ("read", {"path": "absent"}, "absent: No such file"),
        ("read", {"path": "folder"}, "is a directory"),
        ("read", {"path": "pipe"}, "not a regular file"),
        ("read", {"path": "/dev/zero"}, "not a regular file"),
        ("read", {"path": "file", "offset": 2}, "which has 1 line"),
        ("write", {"path": "new"}, '"content" is required'),
        ("write", {"path": "folder", "content": ""}, "is a directory"),
        ("write", {"path": "new/", "content": ""}, "names a directory"),
        ("write", {"path": "file/new", "content": ""}, "Not a directory"),
        ("write", {"path": "pipe", "content": ""}, "not a regular file"),
        ("write", {"path": "loop", "content": ""}, "symbolic links"),
        ("edit", {"path": "file", "edits": []}, "at least one"),
        ("edit", {"path": "file", "edits": ["t"]}, "edit 1: expected"),
        ("edit", {"path": "file", "oldText": "t"}, 'has no "newText"'),
        ("edit", {"path": "pipe", "oldText": "a", "newText": ""}, "regular"),
        ("ls", {"path": "file"}, "Not a directory"),
        ("find", {"pattern": "*", "path": "file"}, "not a directory"),
        ("find", {"pattern": "*.{c"}, "without a }"),
        ("grep", {"pattern": "("}, "unclosed group"),
        ("grep", {"pattern": "a", "path": "absent"}, "No such file"),
        ("grep", {"pattern": "a", "path": "pipe"}, "not a regular file"),
        ("bash", {"command": ["ls"]}, '"command" must be a string'),
        ("bash", {"command": "ls", "timeout": -1}, '"timeout" must be'),
    ]:
        assert cause in tools.error(name, **input)


def test_paths_may_be_relative_absolute_or_in_the_home(tools):
    tools.ok("write", path="deep/er/é.txt", content="one\n")
    assert tools.get("deep/er/é.txt") == b"one\n"
    assert tools.ok("read", path=f"{tools.workspace}/deep/er/é.txt") == "one\n"
    tools.ok("write", path="~/note", content="two")
    assert tools.bash("cat $HOME/note") == "two"
    assert "note\n" in tools.ok("ls", path="~")


def test_read_says_how_to_continue(tools):
    tools.put({"long": numbered(1, 4000), "empty": ""})
    assert tools.ok("read", path="long") == numbered(1, 2000) + (
        "\n[Lines 1-2000 of 4000. Use offset=2001 to continue.]")
    assert tools.ok("read", path="long", offset=2001) == numbered(2001, 4000)
    assert tools.ok("read", path="long", offset=7, limit=2) == (
        "7\n8\n\n[Lines 7-8 of 4000. Use offset=9 to continue.]")
    assert tools.ok("read", path="empty") == "[The file is empty.]"


def test_pages_add_up_to_the_file(tools):
    content = "".join(f"{n} {'é' * (n % 300)}\n" for n in range(700)) + "end"
    tools.put({"wide": content})
    pages = [tools.ok("read", path="wide")]
    while hint := re.search(r"\n\[Lines .* offset=(\d+) .*\]$", pages[-1]):
        pages[-1] = pages[-1][:hint.start()]
        pages.append(tools.ok("read", path="wide", offset=int(hint[1])))
    assert len(pages) > 2 and "".join(pages) == content


def test_read_bounds_a_binary_file_and_an_endless_line(tools):
    tools.put({"binary": b"a\0b\xff\n"})
    text = tools.ok("read", path="binary")
    assert text.startswith(f"a{FFFD}b{FFFD}\n") and "binary" in text
    tools.bash(r"printf head >huge; truncate -s 200M huge;"
               r"printf 'tail\nnext' >>huge")
    text = tools.ok("read", path="huge")
    assert text.startswith("head") and LEFT_OUT.search(text)
    assert f"{FFFD}tail\n" in text and "offset=2" in text
    assert tools.ok("read", path="huge", offset=2) == "next"


def test_write_keeps_modes_and_links(tools):
    tools.bash("echo old >script; chmod 750 script; ln -s script soft;"
               "ln -s made/later dangling; echo longer >one; ln one other")
    for path in ("soft", "dangling", "one"):
        tools.ok("write", path=path, content="new")
    for path in ("script", "made/later", "other"):
        assert tools.get(path) == b"new"
    assert (tools.workspace / "soft").is_symlink()
    assert stat.S_IMODE((tools.workspace / "script").stat().st_mode) == 0o750


def test_write_goes_by_the_mode_of_the_file(tools):
    tools.bash("echo old >locked; chmod 444 locked;"
               "mkdir shut; echo old >shut/open; chmod 555 shut")
    assert "denied" in tools.error("write", path="locked", content="new")
    assert tools.get("locked") == b"old\n"
    tools.ok("write", path="shut/open", content="new")
    assert tools.get("shut/open") == b"new"
    tools.bash("chmod 755 shut")


@pytest.mark.own_server({"sandbox.tmp_megabytes": 1})
def test_a_full_disk_loses_nothing(tools):
    tools.bash("mkdir /tmp/d; cd /tmp/d; echo old | tee plain >linked;"
               "ln linked other; ! head -c 2M /dev/zero >filler")
    big = "x" * 100000
    for path in ("/tmp/d/plain", "/tmp/d/linked", "/tmp/d/new"):
        assert "No space" in tools.error("write", path=path, content=big)
    assert "No space" in tools.error(
        "edit", path="/tmp/d/plain", oldText="old", newText=big)
    assert tools.bash("cd /tmp/d; cat plain linked; ls -A").split() == [
        "old", "old", "filler", "linked", "other", "plain"]


def test_edit_changes_only_its_matches(tools):
    tools.put({"f": b"\xef\xbb\xbfone\r\ntwo\r\ncaf\xe9\0\r\nthree"})
    (tools.workspace / "f").chmod(0o751)
    result = tools.call("edit", path="f", edits=[
        {"oldText": "three", "newText": "one"},
        {"oldText": "one\ntwo", "newText": "1\n2\n3"}])
    assert result["details"] == {"firstChangedLine": 1}
    assert tools.get("f") == b"\xef\xbb\xbf1\r\n2\r\n3\r\ncaf\xe9\0\r\none"
    assert stat.S_IMODE((tools.workspace / "f").stat().st_mode) == 0o751


def test_edit_takes_the_other_spellings(tools):
    tools.put({"f": "a b c"})
    tools.ok("edit", path="f", old_string="a", new_string="1")
    tools.ok("edit", path="f", edits=[{"old_string": "b", "new_string": "2"}])
    tools.ok("edit", path="f", edits='[{"oldText": "c", "newText": "3"}]')
    assert tools.get("f") == b"1 2 3"


def test_a_failed_edit_changes_nothing(tools):
    tools.put({"f": "first\nsame\nsame\nlast\n"})
    good = {"oldText": "first", "newText": "1"}
    for old, cause in [("absent", "edit 2 was not found"),
                       ("same", "lines 2 and 3"), ("rst\nsa", "overlap")]:
        assert cause in tools.error(
            "edit", path="f", edits=[good, {"oldText": old, "newText": ""}])
    assert "the same" in tools.error(
        "edit", path="f", oldText="last", newText="last")
    assert tools.get("f") == b"first\nsame\nsame\nlast\n"


def test_ls_sorts_and_marks_directories(tools):
    assert tools.ok("ls") == "[The directory is empty.]"
    tools.put({"b": "", "C": "", ".hidden": "", "a/x": "", "new\nline": ""})
    tools.bash("ln -s a link")
    assert tools.ok("ls").splitlines() == [
        ".hidden", "a/", "b", "C", "link/", r"new\nline"]


def test_ls_and_find_stop_at_their_limits(tools):
    tools.put({f"{n:04}": "" for n in range(2100)})
    for name, input, shown in [
            ("ls", {}, 500), ("ls", {"limit": 9999}, 2000),
            ("find", {"pattern": "*"}, 1000),
            ("find", {"pattern": "*", "limit": 3}, 3)]:
        names, note = tools.ok(name, **input).split("\n\n")
        assert names.split() == [f"{n:04}" for n in range(shown)]
        assert f"The first {shown} of 2100" in note


@pytest.mark.parametrize("repository", [True, False])
def test_searches_see_hidden_files_but_not_ignored_ones(tools, repository):
    seen = [".hidden/a.c", "a.c", "src/b.c", "src/deep/c.c"]
    unseen = ["made.c", "build/d.c", "src/deep/gen/e.c", "src/deep/made.c"]
    if repository:
        unseen.append(".git/f.c")
    tools.put(dict.fromkeys(seen + unseen, "needle\n") | {
        ".gitignore": "made.c\nbuild/\n/src/deep/gen\n", "g.h": "needle\n"})

    def both(glob, **input):
        found = tools.ok("find", pattern=glob, **input).split()
        assert tools.ok("grep", pattern="needle", glob=glob, **input) == (
            "".join(f"{name}:1: needle\n" for name in found))
        return found

    assert both("*.c") == seen
    assert both("*.c", path="src") == ["b.c", "deep/c.c"]
    assert both("src/**/*.{c,h}") == seen[2:]
    assert both("./*.[ch]") == ["a.c", "g.h"]
    assert both("!{*.c,.gitignore}") == ["g.h"]
    assert tools.ok("find", pattern="made.c") == "[No files match.]"


def test_grep_options(tools):
    tools.put({"f": "one\r\na.c\r\nABC\r\n--flag\r\nfive\r\n"})
    for input, expected in [
        ({"pattern": "^a.c$"}, "f:2: a.c\n"),
        ({"pattern": "a.c", "ignoreCase": True}, "f:2: a.c\nf:3: ABC\n"),
        ({"pattern": "A.C", "literal": True}, "[No matches.]"),
        ({"pattern": "--flag", "path": "f"}, "f:4: --flag\n"),
        ({"pattern": "B", "context": 1}, "f-2- a.c\nf:3: ABC\nf-4- --flag\n"),
    ]:
        assert tools.ok("grep", **input) == expected


def test_grep_stops_at_its_limits(tools):
    tools.put({"f": numbered(1, 300), "wide": "é" * 100000 + "needle\n"})
    matches, note = tools.ok("grep", pattern=r"\d").split("\n\n")
    assert len(matches.splitlines()) == 100 and "there are more" in note
    assert tools.ok("grep", pattern="0$", context=1, limit=1).startswith(
        "f-9- 9\nf:10: 10\nf-11- 11\n\n[Stopped at limit=1;")
    assert "[" not in tools.ok("grep", pattern="00$", limit=3)
    assert tools.ok("grep", pattern="needle").startswith(
        f"wide:1: {'é' * 500} [...]\n")


def test_grep_copes_with_odd_files(tools):
    tools.put({"binary": b"needle\0", "latin": b"needle \xe9\n",
               "new\nline:1": "needle"})
    tools.bash("mkfifo pipe; echo needle >shut; chmod 0 shut")
    assert tools.ok("grep", pattern="needle") == (
        f"latin:1: needle {FFFD}\nnew\\nline:1:1: needle\n\n"
        "[Some files or directories could not be read.]")
    assert "binary" in tools.ok("grep", pattern="needle", path="binary")


def test_bash_reports_how_the_command_ended(tools):
    assert tools.bash("echo a; echo b >&2; cat; pwd") == (
        f"a\nb\n{tools.workspace}\n")
    assert tools.bash("true") == "[No output.]"
    assert tools.bash("echo").endswith("[Only white space.]")
    result = tools.call("bash", command="printf oops; exit 3")
    assert result["content"] == "oops\n\n[The command exited with code 3.]"
    assert result["isError"] and result["details"] == {"exitCode": 3}
    assert "signal 15" in tools.error("bash", command="kill 0")
    assert "unknown" in tools.error("bash", command="kill -9 $PPID")
    assert tools.bash("echo still here") == "still here\n"


def test_a_command_inherits_nothing_of_the_toolbox(tools):
    assert tools.bash("ls /proc/$$/fd; true").split() == ["0", "1", "2"]
    masks = tools.bash("exec grep -E 'Sig(Blk|Ign)' /proc/self/status")
    assert masks.split()[1::2] == ["0" * 16] * 2


def test_a_command_may_be_longer_than_an_argument(tools):
    content = "a 'quoted' $line \\ of é\n" * 20000
    assert tools.bash(
        f"cat >f <<'END'\n{content}END\nls /proc/$$/fd; true"
    ).split() == ["0", "1", "2"]
    assert tools.get("f") == content.encode()


def test_a_timeout_kills_every_process_of_that_command_alone(tools):
    tools.bash("cp /bin/sleep spared; cp /bin/sleep doomed; ./spared 600 &")
    text = tools.error("bash", timeout=1, command=(
        "trap '' TERM; ./doomed 600 & (setsid ./doomed 600 &);"
        "echo started; ./doomed 600"))
    assert text.startswith("started\n") and "timed out after 1 s" in text
    assert not tools.running("doomed") and tools.running("spared")


@pytest.mark.parametrize("mode", [
    pytest.param(mode, marks=pytest.mark.own_server({"sandbox.mode": mode}))
    for mode in ("on", "off")])
def test_cancel_ends_every_process_of_the_tools(tools, mode):
    tools.bash("(setsid sleep 600 &)")
    turn = tools.start(
        ToolCall("bash", {"command": "trap '' TERM; sleep 600"}))
    until(lambda: len(tools.running("sleep")) == 2, "both commands")
    started = tools.running("sleep")
    tools.chat.cancel(turn)
    assert outcome(tools.chat.finish()) == "cancelled"
    until(lambda: not any(p.is_alive() for p in started), "both to end")
    assert tools.bash("echo again") == "again\n"


def test_a_background_process_can_go_on_printing(tools):
    assert tools.bash(
        "mkfifo go; (read <go; seq 200000 && touch printed) & echo left"
    ) == "left\n"
    tools.bash("echo >go")
    until((tools.workspace / "printed").exists, "the background process")


def test_a_background_flood_does_not_hold_the_call(tools):
    tools.bash("yes & echo $! >pid")
    tools.bash("kill $(cat pid)")
    until(lambda: not tools.running("yes"), "the flood to end")


@pytest.mark.parametrize("middle, size", [
    ("seq 100000", 588895),
    ("head -c 3000000 /dev/urandom", 3000000),
    ("yes 🙂 | tr -d '\\n' | head -c 1000001", 1000001),
    ("head -c 1G /dev/zero", 2 ** 30),
])
def test_long_output_keeps_its_head_and_tail(tools, middle, size):
    result = tools.call("bash", command=f"echo HEAD; {middle}; echo TAIL")
    text = result["content"]
    assert text.startswith("HEAD\n") and "TAIL\n\n[The output is cut" in text
    assert size - 50 * 1024 < int(LEFT_OUT.search(text)[1]) < size
    assert result["details"].keys() == {"truncated", "output"}


def test_output_is_seen_while_the_command_runs(tools):
    tools.start(ToolCall("bash", {
        "command": "mkfifo go; echo early; read <go; echo late"}))
    [piece] = events(tools.chat.until_event("tool_use_delta")[-1:])
    assert "early" in str(json.loads(piece["partial_json"]))
    (tools.workspace / "go").write_text("\n")
    assert tools.finish()[0]["content"] == "early\nlate\n"


def test_the_systems_programs_work(tools):
    tools.ok("write", path="a.c", content="int main(void) { return 0; }\n")
    assert tools.bash(
        "cc a.c && ./a.out && git init -q && git add a.c &&"
        "git status --short a.c && python3 -c 'print(6 * 7)'"
    ).endswith("A  a.c\n42\n")
