"""Gemini CLI."""
from support import conda, npm
from support.script import ToolCall

API, MODEL = "gemini", "gemini-2.5-flash"
ASKING = {"ask": True}


def install():
    node = conda.install("node-22", "nodejs=22", "node")
    folder = npm.install("@google/gemini-cli", "0.72.0")
    return ([node, folder / "bundle/gemini.js"],
            [node.parents[1], folder.parents[1]])


def shell(command):
    return ToolCall("run_shell_command", {"command": command})
