"""Claude Code."""
from support import npm
from support.script import ToolCall

API, MODEL = "anthropic", "claude-sonnet-4-6"
ASKING = {"ask": True}


def install():
    folder = npm.install("@anthropic-ai/claude-code", "2.1.358").parent
    return [*folder.glob("claude-code-linux-*/claude")][:1], [folder]


def shell(command):
    return ToolCall("Bash", {"command": command})
