"""Directions for the side panel."""
import base64
import os

from support.server import ROOT
from support.wait import until


def put_files(stage, agent, files):
    """Each is text, {base64: ...} or {link: ...}. The workspace must exist."""
    workspace = stage.server.workspace(agent)
    for name, content in files.items():
        path = workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content)
        elif "link" in content:
            path.symlink_to(content["link"])
        else:
            path.write_bytes(base64.b64decode(content["base64"]))
    owner = workspace.stat()
    for path in workspace.rglob("*"):
        os.lchown(path, owner.st_uid, owner.st_gid)


def dev_server_source(stage):
    return (ROOT / "tests/support/dev_server.py").read_text()


def publish_as(stage, url):
    stage.server.reload({"server.public_url": url})
    until(lambda: url in stage.server.cli("console").stdout, "the new name")
