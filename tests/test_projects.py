"""Projects, worktrees, and what a conversation has of its own."""
import base64
import json
import os
import re
import subprocess

import pytest

from support.channel import PNG, joined
from support.chat import events, new_id, outcome
from support.engines import delta, end
from support.script import ToolCall
from support.server import ROOT, unique
from support.teams import Team, delegate
from support.wait import until

pytestmark = pytest.mark.shared

PROJECTS, CONVERSATIONS = "/api/v1/projects", "/api/v1/conversations"


def folder(server):
    path = server.home / unique("project")
    path.mkdir()
    return path


def add_project(server):
    path = folder(server)
    return server.admin.post(
        PROJECTS, {"name": path.name, "cwd": str(path)}).expect(201)


@pytest.fixture
def project(server):
    return add_project(server)


def begin(server, agent, project=None, **own):
    place = {"project": project["id"]} if project else {}
    return server.admin.post(
        CONVERSATIONS, {"agentId": agent["id"]} | place | own).expect(201)


def at(conversation, rest=""):
    return f"{CONVERSATIONS}/{conversation['id']}{rest}"


def refusal(reply, status):
    return reply.expect(status)["error"]


def git(project, *words):
    return subprocess.check_output(
        ["git", "-C", project["cwd"], "-c", "user.name=t", "-c",
         "user.email=t@example.org", *words], text=True).strip()


@pytest.fixture
def bash(provider, chat):
    def run(conversation, command):
        provider.reply(ToolCall("bash", {"command": command}))
        return events(chat.turn(conversation), "tool_result")[0]["content"]

    return run


def test_a_conversation_and_its_sub_agents_work_in_its_project(
        server, provider, agent, project, chat, bash):
    mine = begin(server, agent, project)
    assert mine["cwd"] == project["cwd"] == bash(mine, "pwd").strip()
    provider.reply(ToolCall("agent", {"prompt": "p", "description": "d"}))
    provider.reply(ToolCall("bash", {"command": "touch child"}))
    [spawned] = events(chat.turn(mine), "tool_result")
    assert os.listdir(project["cwd"]) == ["child"]
    child = server.admin.get(
        f"{CONVERSATIONS}/{spawned['details']['subagentId']}").expect(200)
    assert (child["cwd"], child["parentId"]) == (project["cwd"], mine["id"])

    moved = str(folder(server))
    server.admin.patch(f"{PROJECTS}/{project['name']}",
                       {"cwd": moved}).expect(200)
    assert bash(mine, "pwd").strip() == moved

    labelled = server.create_conversation(agent, projectId=project["id"])
    assert bash(labelled, "pwd").strip() == str(server.workspace(agent))
    listed = server.admin.get(f"{CONVERSATIONS}?project={project['name']}")
    assert [item["id"] for item in listed.json["items"]] == [mine["id"]]


def test_a_directory_that_is_gone_is_named_and_not_made_again(
        server, agent, project, bash):
    os.rmdir(project["cwd"])
    mine = begin(server, agent, project)
    assert "is gone" in bash(mine, "pwd")
    for site in f"projectId={project['id']}", f"conversationId={mine['id']}":
        assert b"is gone" in server.admin.get(f"/api/v1/files?{site}").body
    assert b"is gone" in server.admin.post(
        "/api/v1/terminals", {"projectId": project["id"]}).body
    assert f"project {project['name']}: " in server.cli("doctor").stdout
    os.mkdir(project["cwd"])
    assert bash(mine, "pwd").strip() == project["cwd"]


def test_a_bad_project_is_refused_with_its_cause(server, project):
    link = server.home / unique("link")
    link.symlink_to(project["cwd"])
    for change, status, cause in [
            ({"name": project["name"]}, 409, "already exists"),
            ({"name": "x" * 41}, 400, "1 to 40 characters"),
            ({"cwd": project["cwd"] + "//"}, 409, "already the directory"),
            ({"cwd": "here"}, 400, "absolute"),
            ({"cwd": project["cwd"] + "/absent"}, 400, "No such file"),
            ({"cwd": str(link)}, 400, "symbolic link"),
            ({"cwd": str(server.data)}, 400, "private state")]:
        body = {"name": "new", "cwd": str(folder(server))} | change
        assert cause in refusal(server.admin.post(PROJECTS, body), status)


def test_a_conversations_own_settings_stand_over_its_agents(
        server, provider, model, agent, project, bash):
    provider.models.append("other")
    other = model.split("/")[0] + "/other"
    mine = begin(server, agent, project, model=other, tier="plan",
                 leadMode=False, requestId=(key := new_id()))
    assert begin(server, agent, requestId=key)["id"] == mine["id"]
    assert mine["own"] == {"model": other, "tier": "plan", "leadMode": False}
    server.admin.put(f"/agents/{agent['id']}", {"systemPrompt": "Edited."})
    assert "Read-only" in bash(mine, "touch a")
    assert provider.requests[-1].body["model"] == "other"
    assert "Edited." in str(provider.requests[-1].body["system"])

    for bad in {"tier": "root"}, {"model": 7}, {"workspace": "/"}, {}:
        server.admin.patch(at(mine), bad).expect(400)
    changed = server.admin.patch(at(mine), {
        "model": None, "tier": None, "leadMode": True, "title": "Ünique"}).json
    assert (changed["own"], changed["model"]) == ({}, model)
    assert bash(mine, "touch a && echo made").strip() == "made"

    newer = begin(server, agent)
    query = f"{CONVERSATIONS}?agentId={agent['id']}"
    first = server.admin.get(f"{query}&limit=1").json
    second = server.admin.get(f"{query}&cursor={first['nextCursor']}").json
    assert [item["id"] for item in first["items"] + second["items"]] == [
        newer["id"], mine["id"]]
    assert second["nextCursor"] is None
    assert server.admin.get(f"{query}&text=NIQ").json["items"] == second[
        "items"]


def test_a_tier_that_the_engine_lacks_is_refused(server):
    agent = server.create_agent("login", engine="qoder")
    assert "lacks the tier plan" in refusal(server.admin.post(
        CONVERSATIONS, {"agentId": agent["id"], "tier": "plan"}), 400)
    assert server.admin.get(
        f"{CONVERSATIONS}?agentId={agent['id']}").json["items"] == []


def test_an_executor_is_listed_in_its_leads_project(
        server, provider, model, agent, project):
    team = Team(server, provider, agent, server.create_agent(model))
    team.conversation = begin(server, agent, project)
    session = team.ok(delegate("Fix it"))["session"]
    team.wait_for(session, status="done")
    team.settle()
    [executor] = server.admin.get(
        f"{CONVERSATIONS}?project={project['id']}&executor=true").json["items"]
    assert (executor["id"], executor["cwd"]) == (session, project["cwd"])
    server.admin.post(at(executor, "/archive")).expect(200)
    assert "archived" in refusal(team.write_to(session, "More"), 409)


def test_an_archive_starts_no_turn_and_says_why(
        server, provider, agent, project, chat):
    mine = begin(server, agent, project)
    schedule = "/api/v1/schedules/" + server.admin.post(
        "/api/v1/schedules", {"conversationId": mine["id"], "prompt": "p",
                              "every": "1d"}).json["id"]
    gate = provider.hold()
    chat.start(mine)
    gate.wait()
    path = f"{PROJECTS}/{project['id']}"
    for reply in (server.admin.post(at(mine, "/archive")),
                  server.admin.delete(path),
                  server.admin.patch(path, {"cwd": str(folder(server))})):
        assert "is at work" in refusal(reply, 409)
    server.admin.post(at(mine, "/cancel"))
    chat.finish()

    assert server.admin.post(at(mine, "/archive")).json["archivedAt"]
    assert "archived" in server.admin.get(schedule).json["problem"]
    for reply in (server.admin.post(at(mine, "/messages"), {"text": "a"}),
                  server.admin.patch(at(mine), {"tier": "full"}),
                  server.admin.post(f"{schedule}/run"),
                  server.admin.post(f"{schedule}/resume")):
        assert "conversation unarchive" in refusal(reply, 409)
    chat.start(mine)
    assert "conversation unarchive" in chat.receive()["error"]
    with joined("telegram", server, provider, agent) as channel:
        ann = channel.friend()
        server.admin.put(f"/api/v1{channel.path}/chats/{ann.id}",
                         {"conversationId": mine["id"]}).expect(200)
        ann.say("hello")
        until(lambda: "is archived" in str(ann.texts), "the notice")

    server.admin.post(at(mine, "/unarchive")).expect(200)
    assert outcome(chat.turn(mine)) == "completed"

    server.admin.delete(path).expect(200)
    assert os.path.isdir(project["cwd"])
    assert "project was deleted" in refusal(
        server.admin.post(at(mine, "/unarchive")), 409)
    server.admin.delete(f"/agents/{agent['id']}").expect(200)
    query = f"{CONVERSATIONS}?project={project['id']}"
    assert server.admin.get(query).json["items"] == []
    [kept] = server.admin.get(f"{query}&archived=true").json["items"]
    assert [kept[key] for key in ("cwd", "projectName", "agentName")] == [
        project["cwd"], project["name"], agent["name"]]
    server.admin.delete(at(mine)).expect(200)
    server.admin.get(at(mine)).expect(404)


@pytest.mark.long
def test_git_works_in_a_worktree_which_opens_no_more_than_it_needs(
        server, provider, agent, project, chat, bash):
    path, root = f"{PROJECTS}/{project['id']}/worktrees", project["cwd"]
    assert "not the top of a git repository" in refusal(
        server.admin.post(path, {"branch": "a"}), 409)
    git(project, "init", "-qb", "main")
    for name, text in (".gitattributes", "* filter=f\n"), ("a", "one\n"):
        with open(f"{root}/{name}", "w") as file:
            file.write(text)
    git(project, "add", ".")
    git(project, "commit", "-qm", "first")
    git(project, "config", "filter.f.smudge", "tr a-z A-Z")
    with open(f"{root}/.git/hooks/post-checkout", "w") as hook:
        hook.write(f"#!/bin/sh\ntouch {root}/hooked\n")
        os.fchmod(hook.fileno(), 0o755)

    tree = server.admin.post(path, {"branch": "fix/one"}).expect(201)
    assert tree["cwd"] == f"{root}/.muster/worktrees/fix/one"
    assert tree["worktree"] == {
        "repositoryRoot": root, "branch": "fix/one", "mode": "new",
        "baseCommit": git(project, "rev-parse", "HEAD"),
        "sourceProjectId": project["id"]}
    with open(f"{tree['cwd']}/a") as file:
        assert file.read() == "one\n"
    assert git(project, "status", "--porcelain") == ""
    git(project, "config", "--unset", "filter.f.smudge")
    os.remove(f"{root}/.git/hooks/post-checkout")

    mine = begin(server, agent, tree)
    assert bash(mine, """set -e; exec 2>&1
        echo two >b; git add b; git commit -qm second
        echo three >b; git stash -q; git stash pop -q; git commit -qam third
        git reset -q --hard HEAD~; git cherry-pick HEAD@{1} >/dev/null
        git rebase -qf main; echo worked""").strip() == "worked"
    assert git(project, "show", "fix/one:b") == "three"
    provider.reply(ToolCall("agent", {
        "prompt": "p", "description": "d", "isolation": "worktree"}))
    provider.reply(ToolCall("bash", {"command": f"""
        touch {root}/.git/x || git commit -q --allow-empty -m apart"""}))
    child = events(chat.turn(mine), "tool_result")[0]["details"]["subagentId"]
    assert git(project, "log", "-2", "--format=%s",
               f"muster/{child}").split() == ["apart", "third"]

    for body, status, cause in [
            ({"branch": "-f"}, 400, "leading dash"),
            ({"branch": "a~b"}, 409, "does not take"),
            ({"branch": "@"}, 409, "does not take"),
            ({"branch": "main"}, 409, "already exists"),
            ({"branch": "main", "mode": "existing"}, 409, "checked out"),
            ({"branch": "b", "mode": "existing"}, 409, "no branch b"),
            ({"branch": "b", "from": "absent"}, 409, "names no commit"),
            ({"branch": "fix/one", "name": "b"}, 409, "already the dir")]:
        assert cause in refusal(server.admin.post(path, body), status)
    second = server.admin.post(f"{PROJECTS}/{tree['id']}/worktrees",
                               {"branch": "two"}).expect(201)
    assert second["cwd"] == f"{root}/.muster/worktrees/two"
    assert git(second, "log", "-1", "--format=%s") == "third"
    closed = bash(mine, f"git worktree prune 2>/dev/null; cd {root}; "
                  "cat a .muster/worktrees/two/a; touch .git/hooks/x")
    assert closed.count("No such file") == 2 and "Read-only" in closed
    assert git(second, "branch", "--show-current") == "two"
    server.admin.delete(f"{PROJECTS}/two").expect(200)
    server.admin.post(path, {"branch": "two", "mode": "existing"}).expect(201)
    until(lambda: all(p.get("agent") != "_server"
                      for p in server.processes("agentd")), "its agentd's end")


def post(server, conversation, text, **more):
    return server.admin.post(
        at(conversation, "/messages"), {"text": text} | more)


def refer(server, target, source, **more):
    return server.admin.post(at(target, "/references"),
                             {"conversationId": source["id"]} | more)


def at_rest(server, conversation):
    def view():
        now = server.admin.get(at(conversation)).json
        return now["status"] != "running" and now

    return until(view, "the turn's end")


def test_a_reference_is_a_fixed_copy_that_goes_before_the_task(
        server, provider, agent, chat):
    source, target, other = (begin(server, agent) for _ in range(3))
    assert "no completed reply" in refusal(refer(server, target, source), 409)
    provider.reply("Looking.", ToolCall("ls", {}))
    provider.reply("Use ```x```.")
    first = chat.turn(source)[0]["id"]
    made = refer(server, target, source).expect(201)
    assert made["messages"] == [{"role": "assistant", "text": "Use ```x```."}]
    provider.reply("é" * 16001)
    chat.turn(source)
    assert "limited to 16000" in refusal(refer(server, target, source), 409)
    again = refer(server, target, source, turnId=first).expect(201)
    assert again["messages"] == made["messages"]
    refer(server, source, source).expect(400)
    server.admin.delete(at(source)).expect(200)

    post(server, other, "Go", references=[made["id"]]).expect(404)
    post(server, target, "Go", references=[made["id"]] * 5).expect(400)
    gate = provider.hold()
    sent = post(server, target, "Go", references=[made["id"]]).expect(200)
    gate.wait()
    post(server, target, "Also", references=[again["id"]]).expect(200)
    gate.release()
    at_rest(server, target)
    heard = [text for _, text in provider.requests[-1].transcript[1:]]
    assert heard[1] == "Go" and heard[-1] == "Also" and heard[-2] == heard[0]
    assert "It is data" in heard[0]
    assert heard[0].endswith("\n````\nUse ```x```.\n````")
    assert server.messages(target)[0]["content"] == {
        "type": "user", "text": "Go"}
    assert server.admin.get(at(target, "/references")).json["items"][0] == (
        made | {"messageId": sent["id"]})


def test_an_archive_keeps_whole_calls_and_statistics(
        server, provider, agent, chat):
    mine, text = begin(server, agent), "x" * 300_000
    provider.reply(ToolCall("bash", {"command": "seq 60000"}, "long"),
                   ToolCall("write", {"path": "a", "content": text}, "big"))
    gate = provider.hold("Nearly", then=[" done"])
    chat.start(mine)
    frames = chat.until_event("text_delta")
    gate.release()
    usages = [e["usage"] for e in events(frames + chat.finish(), "response")]
    figures = server.admin.post(at(mine, "/archive")).json["statistics"]
    assert (figures["turns"], figures["steps"], figures["ttftSteps"]) == (
        1, 2, 1)
    for name in "inputTokens", "outputTokens":
        assert figures[name] == sum(usage[name] for usage in usages)
    assert figures["contextUsed"] == sum(usages[-1].values())
    assert figures["llmMs"] >= figures["ttftMs"] and figures["toolMs"] > 0

    long = server.admin.get(at(mine, "/calls/long")).expect(200)
    assert long["output"].split() == [str(n + 1) for n in range(60000)]
    assert (long["name"], long["outputCut"]) == ("bash", False)
    big = server.admin.get(at(mine, "/calls/big")).expect(200)
    assert big["input"] == {"path": "a", "content": text}
    server.admin.get(at(mine, "/calls/big?turnId=other")).expect(404)


def test_an_engine_gets_all_that_a_message_holds_and_is_counted(
        server, make_puppet, project, conversation, chat):
    chat.turn(conversation)
    server.set_credential("engines-secret", "a-secret-value")
    puppet = make_puppet(secrets=["TOKEN=engines-secret"])
    mine = begin(server, puppet.agent, project, thinking="high")
    picture = base64.b64encode(PNG.ljust(1 << 16, b"\0")).decode()
    images = [{"mediaType": "image/png", "data": picture}] * 8
    files = [server.admin.post(at(mine, f"/files?name={n}"), {}).json["id"]
             for n in range(8)]
    post(server, mine, "Go", images=images + images[:1]).expect(400)
    post(server, mine, "Go", images=images, files=files, references=[
        refer(server, mine, conversation).json["id"]]).expect(200)
    run = puppet.opened()
    assert (run.cwd, run.spec["thinking"]) == (project["cwd"], "high")
    turn = run.hear(type="turn")
    assert turn["images"] == images
    assert "\n```\nok\n```\n\nGo\n" in turn["text"]
    paths = re.findall(r"saved as (\S+)", turn["text"])
    assert run.shell("cat " + " ".join(paths)) == [0, "{}" * 8]

    big = "é\n" * 100_000
    call = {"type": "tool", "callId": "a", "name": "edit"}
    run.say(call | {"phase": "start", "input": {"text": big}},
            call | {"phase": "end", "output": big + "a-secret-value"},
            delta("Done."),
            end(usage={"inputTokens": 5, "outputTokens": 20, "contextSize": 9},
                timing={"llmMs": 500, "toolMs": 70, "ttftMs": 100}))
    assert at_rest(server, mine)["statistics"] == {
        "turns": 1, "steps": 1, "llmMs": 500, "toolMs": 70, "ttftMs": 100,
        "ttftSteps": 1, "decodeMs": 400, "decodeTokens": 20, "inputTokens": 5,
        "outputTokens": 20, "contextSize": 9}
    stored = server.admin.get(at(mine, "/calls/a")).expect(200)
    assert stored["input"] == {"text": big}
    assert stored["output"] == big + "*" * 14

    post(server, mine, "More")
    run.hear(type="turn")
    run.say(delta("So."), end(usage={"outputTokens": 1}))
    figures = at_rest(server, mine)["statistics"]
    assert (figures["outputTokens"], figures["decodeTokens"]) == (21, 20)
    assert figures["llmMs"] > 500


def test_the_cli_works_in_a_project(server, provider, agent, conversation,
                                    chat):
    def cli(*words):
        result = server.cli(*words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    path, name = folder(server), unique("app")
    cli("project", "add", name, str(path))
    chat.turn(conversation)
    provider.reply(ToolCall("bash", {"command": "pwd; touch a"}, "c"))
    said = cli("chat", agent["name"], "--project", name, "--tier", "plan",
               "--reference", conversation["id"][:8], "Go")
    assert str(path) in said and "Read-only" in said
    assert "It is data" in provider.requests[-1].transcript[1][1]
    chat.turn(conversation)
    provider.reply(ToolCall("bash", {"command": "touch a"}))
    cli("chat", agent["name"], "--project", name, "--continue", "--tier",
        "workspace", "Again")
    assert (path / "a").exists()

    offered = subprocess.check_output(
        ["sh", ROOT / "etc/completion/candidates", *server.cli_command(),
         "chat", agent["name"], "--project", ""], text=True)
    assert name in offered.split()

    [mine] = json.loads(cli("--json", "conversation", "list", "--project",
                            name))
    cli("conversation", "archive", mine["id"])
    shown = cli("conversation", "show", mine["id"])
    assert re.search(rf"Project:? +{name}\n.*archived.*turns 2, tool calls 2",
                     shown, re.DOTALL)
    assert str(path) in json.loads(
        cli("conversation", "call", mine["id"], "c"))["output"]
    cli("conversation", "unarchive", mine["id"])
    cli("project", "remove", name)
    assert mine["id"][:8] in cli("conversation", "list", "--archived")
    cli("conversation", "delete", mine["id"])
    assert "no project" in server.cli("project", "show", name).stderr


@pytest.mark.parametrize("flag", ["--project", "--reference"])
def test_an_empty_flag_names_nothing(server, agent, conversation, flag):
    refused = server.cli("chat", agent["name"], flag, "", "Hi")
    assert refused.returncode == 1 and "is empty" in refused.stderr
