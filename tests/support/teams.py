"""A team with a native lead, and what its board says."""
import json

from .chat import events, outcome
from .script import ToolCall
from .server import unique
from .wait import until


def delegate(task, type="bug-fix", hard=False, **more):
    return ToolCall("muster_delegate",
                    {"type": type, "hard": hard, "task": task} | more)


def add_team(server, lead, member, **more):
    """The member gets the bug fixes, unless assign says otherwise."""
    teams = server.admin.get("/api/v1/teams").expect(200)
    teams["items"].append({
        "name": unique("team"), "lead": lead["id"], "members": [member["id"]],
        "assign": {"bug-fix": {"normal": {"profile": member["id"]}}}} | more)
    return server.admin.put("/api/v1/teams", teams).expect(200)["items"][-1]


class Team:
    """The provider is the lead's alone."""

    def __init__(self, server, provider, lead, member, **more):
        self.server, self.provider, self.lead = server, provider, lead
        self.record = add_team(server, lead, member, **more)
        self.conversation = server.create_conversation(lead)

    def start(self):
        """On a new socket, as the last one has also heard the reports."""
        self.chat = self.server.chat()
        return self.chat.start(self.conversation)

    def call(self, *calls):
        """The results of a turn that makes these calls."""
        self.settle()
        self.provider.reply(*calls)
        self.start()
        frames = self.chat.finish()
        assert outcome(frames) == "completed"
        return events(frames, "tool_result")

    def ok(self, call):
        [result] = self.call(call)
        assert not result.get("isError"), result["content"]
        return json.loads(result["content"])

    def error(self, call):
        [result] = self.call(call)
        assert result["isError"], result["content"]
        return result["content"]

    def board(self):
        return {d["session"]: d for d in self.server.admin.get(
            f"/api/v1/delegations?conversationId={self.conversation['id']}"
        ).expect(200)["items"]}

    def wait_for(self, session, **members):
        until(lambda: self.board()[session].items() >= members.items(),
              f"the delegation to have {members}")

    def settle(self):
        until(lambda: not any(
            d["reportWaiting"] for d in self.board().values()
        ) and not self.server.summary(self.conversation)["activeTurnId"],
            "the lead to have read its reports")

    def events(self, kind):
        self.settle()
        return [event for message in self.server.messages(self.conversation)
                for event in message["content"].get("events", [])
                if event["type"] == kind]

    def reports(self):
        """The message of each turn that a report began."""
        self.settle()
        return [message["content"]["text"]
                for message in self.server.messages(self.conversation)
                if "<delegation-report>" in message["content"].get("text", "")]

    def write_to(self, session, text):
        return self.server.admin.post(
            f"/api/v1/conversations/{session}/messages", {"text": text})
