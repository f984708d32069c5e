"""Signing a browser in. tests/console/ has the pages themselves."""
import contextlib
import http.client
import json
import re

import pytest

pytestmark = pytest.mark.shared

SESSIONS = "/api/v1/console/sessions"


def link(server, *flags):
    return json.loads(server.cli("console", "--json", *flags).stdout)["url"]


def redeem(server, url):
    return server.admin.with_token(None).post(
        SESSIONS, {"code": url.partition("#code=")[2]})


def sign_in(server):
    return server.admin.with_token(
        redeem(server, link(server)).expect(201)["token"])


def test_a_link_begins_one_session(server):
    url = link(server)
    assert url.startswith(f"http://127.0.0.1:{server.management_port}/#code=")
    assert re.fullmatch(r"http://127\.0\.0\.1:8000/#code=\w{64}",
                        link(server, "--port", "8000"))
    code = url.partition("#code=")[2]
    for token in code, f"console-{code}":
        server.admin.with_token(token).get("/agents").expect(401)
    token = redeem(server, url).expect(201)["token"]
    for again in url, f"#code={token}":
        assert "muster console" in redeem(server, again).expect(401)["error"]

    server.kill_child("journald")
    session = server.admin.with_token(token)
    session.post("/credentials", {"key": "k", "value": "v"}).expect(201)
    assert re.search(r"console .*POST /cred", server.cli("audit").stdout)
    session.post("/api/v1/console/links").expect(403)
    server.mobile.with_token(token).get("/agents").expect(401)
    assert not any(token.encode() in file.read_bytes()
                   for file in (server.data / "journal").glob("muster.db*"))


@pytest.mark.own_server
def test_a_session_ends_alone_or_with_the_admin_token(server):
    first, second = sign_in(server), sign_in(server)
    stream = server.events(first)
    assert first.delete(SESSIONS).expect(200) == {"ended": 1}
    with contextlib.suppress(http.client.IncompleteRead):
        assert stream.has_ended()
    first.get("/agents").expect(401)
    second.get("/agents").expect(200)

    for words in ("console", "--sign-out"), ("token", "rotate", "admin"):
        server.admin.token = (server.data / "admin.token").read_text().strip()
        session, unused = sign_in(server), link(server)
        assert server.cli(*words).returncode == 0
        session.get("/agents").expect(401)
        redeem(server, unused).expect(401)
