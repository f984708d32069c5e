"""isolation: worktree."""
import re
import shutil
import subprocess

import pytest

from support.chat import events
from support.family import spawn
from support.script import ToolCall
from support.wait import until

pytestmark = [pytest.mark.shared, pytest.mark.long]
COMMIT = "echo new >b && git add b && git commit -qm second"


@pytest.fixture
def git(server, agent):
    workspace = server.workspace(agent)

    def run(*words):
        return subprocess.check_output(
            ["git", "-C", workspace, "-c", "user.name=t", "-c",
             "user.email=t@example.org", *words], text=True).strip()

    workspace.mkdir(parents=True, exist_ok=True)
    (workspace / "a").write_text("old\n")
    (workspace / ".gitignore").write_text("node_modules/\n*.log\n.env\n")
    run("init", "-q")
    run("add", ".")
    run("commit", "-qm", "first")
    return run


def shell(command):
    return ToolCall("bash", {"command": f"{command} && echo worked"})


def checkouts(server, agent):
    return list((server.data / "worktrees" / agent["name"]).iterdir())


def isolate(family, chat, conversation, command):
    family.reply("Hello", spawn("a", isolation="worktree"))
    family.reply("a", shell(command))
    result = events(chat.turn(conversation), "tool_result")[0]
    assert "worked" in family.heard("a")
    return result


def branch_in(report):
    return re.search(r"the branch (muster/\S+)\.", report)[1]


def test_commits_come_back_as_a_branch(
        server, family, git, agent, conversation, chat):
    report = isolate(
        family, chat, conversation,
        f"echo x >a && git stash -q && {COMMIT} && git stash pop -q && "
        "git commit -qam third && git rebase -q --onto HEAD~2 HEAD~1 && "
        f"! touch {server.workspace(agent)}/mine")["content"]
    branch = branch_in(report)
    assert git("log", "--format=%s", branch).split() == ["third", "first"]
    assert (git("status", "-s"), git("log", "--format=%s")) == ("", "first")
    assert checkouts(server, agent) == []
    family.reply("a", shell(COMMIT))
    server.cli("subagent", "resume", family.tree(conversation)["a"]["id"])
    assert branch_in(events(chat.finish())[0]["report"]) == branch
    assert git("rev-list", "--count", branch) == "3"


@pytest.mark.parametrize("command, kept", [
    ("true", False),
    ("mkdir -p x/node_modules/y && touch x/node_modules/y/z a.log", False),
    ("echo x >a", True),
    ("touch untracked", True),
    ("touch .env", True),
    ("echo x >a && git stash -q", True),
    (f"git switch -qc side && {COMMIT} && git switch -qd HEAD~", True),
    ("rm -rf .git", True),
])
def test_only_a_checkout_without_work_is_removed(
        server, family, git, agent, conversation, chat, command, kept):
    result = isolate(family, chat, conversation, command)
    left = [str(path) for path in checkouts(server, agent)]
    assert left == ([result["details"]["workspace"]] if kept else [])
    assert ("stays at" in result["content"]) == kept
    assert git("branch", "--list", "muster/*") == ""


def test_what_a_child_configures_never_runs_beside_the_parents_files(
        server, family, git, agent, conversation, chat):
    mark = server.workspace(agent) / "mark"
    isolate(family, chat, conversation,
            f"{COMMIT} && git config core.fsmonitor 'touch {mark}' && "
            f"git config filter.f.clean 'touch {mark}' && "
            "echo '* filter=f' >.gitattributes && touch a")
    assert not mark.exists()


def test_a_checkout_within_a_checkout(
        server, family, git, agent, conversation, chat):
    family.reply("Hello", spawn("a", isolation="worktree"))
    family.reply("a", spawn("b", isolation="worktree"))
    family.reply("b", shell(COMMIT))
    family.reply("a", shell(
        "git merge -q $(git branch --list 'muster/*' --format '%(refname)')"))
    report = events(chat.turn(conversation), "tool_result")[0]["content"]
    assert git("show", f"{branch_in(report)}:b") == "new"
    assert checkouts(server, agent) == []


def test_a_workspace_without_git(server, family, conversation, chat):
    family.reply("Hello", spawn("a", isolation="worktree"))
    [result] = events(chat.turn(conversation), "tool_result")
    assert "needs a git repository" in result["content"]
    assert not family.requests["a"]


@pytest.mark.own_server
@pytest.mark.parametrize("end", ["cancel", "crash"])
def test_work_is_collected_however_a_child_ends(
        server, family, git, agent, conversation, chat, end):
    family.reply("Hello", spawn("a", isolation="worktree"))
    family.reply("a", shell(COMMIT))
    gate = family.hold("a")
    turn = chat.start(conversation)
    gate.wait()
    if end == "cancel":
        chat.cancel(turn)
    else:
        server.kill()
        server.start()
    until(lambda: not server.status()["runningTurns"]
          and not checkouts(server, agent), "the checkout to be put away")
    server.chat().turn(conversation)
    assert git("show", f"{branch_in(family.heard('Hello'))}:b") == "new"


def test_a_resume_goes_on_from_rewritten_commits(
        server, family, git, conversation, chat):
    first = branch_in(isolate(family, chat, conversation, COMMIT)["content"])
    for flags in "--amend -m amended", "--allow-empty -m third":
        family.reply("a", shell(f"git commit -q {flags}"))
        server.cli("subagent", "resume", family.tree(conversation)["a"]["id"])
        last = branch_in(events(chat.finish())[0]["report"])
    assert git("log", "--format=%s", first).split() == ["second", "first"]
    assert git("log", "--format=%s", last).split() == [
        "third", "amended", "first"]


@pytest.mark.own_server({"sandbox.max_toolboxes": 1,
                         "agents.max_processes": 1})
def test_checkouts_on_a_full_server(
        server, family, git, agent, conversation, chat):
    family.reply("Hello", shell("true"),
                 *(spawn(task, isolation="worktree") for task in "abc"))
    for task in "abc":
        family.reply(task, shell(COMMIT))
    _, *results = events(chat.turn(conversation), "tool_result")
    for result in results:
        assert git("show", f"{branch_in(result['content'])}:b") == "new"
    assert checkouts(server, agent) == []


@pytest.mark.parametrize("command, kept", [(COMMIT, 0), ("touch new", 1)])
def test_deleting_a_conversation_loses_no_work(
        server, family, git, agent, conversation, chat, command, kept):
    family.reply("Hello", spawn(
        "a", isolation="worktree", run_in_background=True))
    family.reply("a", shell(command))
    gate = family.hold("a")
    chat.turn(conversation)
    gate.wait()
    done = server.cli("conversation", "delete", conversation["id"])
    assert done.returncode == 0, done.stderr
    until(lambda: not server.status()["runningTurns"], "the errand's end")
    assert len(checkouts(server, agent)) == kept
    assert bool(git("branch", "--list", "muster/*")) != kept


@pytest.mark.own_server
def test_a_kept_checkout_works_after_a_restore_elsewhere(
        server, family, git, conversation, chat):
    isolate(family, chat, conversation, "echo new >b")
    server.stop()
    old, file = server.data, server.home / "backup.tar.gz"
    assert server.cli("backup", file).returncode == 0
    server.data = server.home / "restored"
    assert server.cli("restore", file).returncode == 0
    shutil.rmtree(old)
    server.start()
    family.reply("a", shell("git add b && git commit -qm second"))
    server.cli("subagent", "resume", family.tree(conversation)["a"]["id"])
    until(lambda: "<task-notification>" in family.heard("Hello"), "its report")
    report = family.tree(conversation)["a"]
    report = server.summary(report)["subagent"]["report"]
    assert "the branch" in report and "stays at" not in report


def test_a_disabled_agents_checkout_is_closed_once_it_is_enabled(
        server, family, git, agent, conversation, chat):
    family.reply("Hello", spawn("a", isolation="worktree"))
    family.reply("a", shell(COMMIT))
    gate = family.hold("a")
    chat.start(conversation)
    gate.wait()
    server.admin.post(f"/agents/{agent['id']}/disable").expect(200)
    assert len(checkouts(server, agent)) == 1
    server.admin.post(f"/agents/{agent['id']}/enable").expect(200)
    until(lambda: not server.status()["runningTurns"]
          and not checkouts(server, agent), "the checkout to be put away")
    server.chat().turn(conversation)
    assert git("show", f"{branch_in(family.heard('Hello'))}:b") == "new"
