"""Directions for the chat's frame: its composer, tabs and sidebar."""
import pathlib
import subprocess
import tempfile

from support.provider import FakeProvider
from support.teams import Team, delegate


def repository(stage, name):
    """A directory with one commit."""
    home = tempfile.TemporaryDirectory(prefix="code-")
    path = pathlib.Path(stage.stack.enter_context(home)).resolve() / name
    path.mkdir()
    for words in ["init", "-q"], ["commit", "-qm", "Start", "--allow-empty"]:
        subprocess.run(["git", "-c", "user.name=Ann", "-c",
                        "user.email=ann@example.org", *words],
                       cwd=path, check=True)
    return str(path)


def last_request(stage):
    request = stage.provider.requests[-1]
    return {"model": request.body["model"],
            "images": len(request.parts("image"))}


def team_at_rest(stage, executor):
    team = stage.things["composer.team"]
    team.wait_for(executor, status="done")
    team.settle()


def lead_with_executor(stage, lead, member_name, task):
    """The member has a provider of its own, to keep the scripts apart."""
    model = stage.server.add_provider(stage.own(FakeProvider()))
    member = stage.server.create_agent(model, name=member_name)
    team = Team(stage.server, stage.provider, lead, member, name="Core")
    stage.things["composer.team"] = team
    executor = team.ok(delegate(task))["session"]
    team_at_rest(stage, executor)
    return {"lead": team.conversation["id"], "executor": executor,
            "member": member["id"]}


def many_conversations(stage, agent_id, count):
    for number in range(count):
        stage.server.admin.post("/api/v1/conversations", {
            "agentId": agent_id, "title": f"Ticket {number}"}).expect(201)
