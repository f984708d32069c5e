"""Pi."""
from support import conda, npm
from support.script import ToolCall

API, MODEL = "openai-chat", "mock-model"
ASKING = {"ask": True}


def install():
    node = conda.install("node-22", "nodejs=22", "node")
    folder = npm.install("@earendil-works/pi-coding-agent", "1.10.0")
    return ([node, folder / "dist/bundle/cli.js"],
            [node.parents[1], folder.parents[1]])


def shell(command):
    return ToolCall("bash", {"command": command})
