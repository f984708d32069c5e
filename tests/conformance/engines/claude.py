"""Claude Code."""
from support.script import ToolCall

VERSION = "2.1.358"
API, MODEL = "anthropic", "claude-sonnet-4-6"


def shell(command):
    return ToolCall("Bash", {"command": command})
