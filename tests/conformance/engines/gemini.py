"""Gemini CLI."""
from support.script import ToolCall

VERSION = "0.72.0"
NEEDS_NODE = True
API, MODEL = "gemini", "gemini-2.5-flash"


def shell(command):
    return ToolCall("run_shell_command", {"command": command})
