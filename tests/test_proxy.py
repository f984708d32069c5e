"""A toolbox's way out: which hosts it reaches, and how it is carried there."""
import os
import shlex
import threading

import pytest

from support import processes
from support.chat import events
from support.family import Family, spawn
from support.island import PRIVATE, PUBLIC, Site, give_names, island
from support.network import HOST, Authority, Proxy, Relay
from support.script import ToolCall
from support.server import Server
from support.teams import Team, delegate
from support.tools import Tools
from support.wait import PATIENCE, until

pytestmark = pytest.mark.shared

# Gives a program connect(), which reaches the proxy, and rest().
CLIENT = """
import os, socket, urllib.parse
def connect(start=""):
    proxy = urllib.parse.urlsplit(os.environ["http_proxy"])
    link = socket.create_connection((proxy.hostname, proxy.port))
    link.sendall(start.encode())
    return link
def rest(link):
    return link.makefile("rb").read().decode()
"""


@pytest.fixture(scope="module", autouse=True)
def own_network():
    with island():
        yield


@pytest.fixture(scope="module")
def shared_server(own_network):
    server = give_names(Server())
    yield server.start()
    server.close()


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def make_tools(make_server, provider):
    """Tools on a server of their own, with these settings."""
    def make(settings=None, **config):
        server = give_names(make_server(settings)).start()
        agent = server.create_agent(server.add_provider(provider), **config)
        return Tools(server, provider, agent,
                     server.create_conversation(agent), server.chat())

    return make


def edit(tools, *flags):
    result = tools.server.cli(
        "agent", "edit", tools.conversation["agentId"], *flags)
    assert result.returncode == 0, result.stderr


def allow(tools, *rules):
    edit(tools, *(f"--allow-host={rule}" for rule in rules))


def python(program):
    return f"python3 -c {shlex.quote(CLIENT + program)}"


def refused(tools, command):
    return tools.error("bash", command=command)


def ask(tools, command):
    """Starts a command, and returns the question that it leads to."""
    turn = tools.start(ToolCall("bash", {"command": command}))
    [question] = events(tools.chat.until_event("question"), "question")
    return question | {"turn": turn}


def answer(tools, question, text):
    tools.chat.send({"type": "answer", "id": question["turn"],
                     "questionId": question["id"], "answer": text})
    return tools.finish()[0]["content"]


def pending(tools):
    return tools.server.admin.get("/api/v1/requests").expect(200)["items"]


def hold_halfway(site):
    """The next response sends "ab", and "cd" once the event is set."""
    go_on = threading.Event()

    def script(visit):
        visit.begin(200, {"Content-Length": 4})
        visit.wfile.write(b"ab")
        go_on.wait(PATIENCE)
        visit.wfile.write(b"cd")

    site.scripts.append(script)
    return go_on


@pytest.mark.parametrize("flags", [
    "", "--proxytunnel", "--http1.0", "-H Transfer-Encoding:chunked",
    "-H Expect:100-continue --expect100-timeout 600"])
def test_a_listed_host_is_reached_both_ways(tools, site, flags):
    allow(tools, "site.test")
    assert tools.bash(
        "head -c 20M /dev/urandom >/tmp/sent; curl -sS --data-binary "
        f"@/tmp/sent {flags} site.test:{site.port}/a?b | cmp - /tmp/sent "
        "&& echo same") == "same\n"
    assert [seen.path for seen in site.seen] == ["/a?b"]
    assert "Proxy-Connection" not in site.seen[0].headers


def test_there_is_no_way_around_the_proxy(tools, site):
    edit(tools, "--tier", "full")
    assert tools.bash(f"curl -sS {site.url}") == "hello"
    assert "code 7" in refused(tools, f"curl -sS --noproxy '*' {site.url}")


def test_the_toolboxs_own_loopback_is_reached_directly(tools):
    assert tools.bash(
        "echo mine >page; python3 -m http.server 8123 &>/dev/null & "
        "for host in localhost 127.0.0.1; do curl -s --retry 100 "
        "--retry-delay 1 --retry-connrefused $host:8123/page; done; kill $!"
    ) == "mine\nmine\n"


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_a_listed_port_of_the_servers_loopback_appears_on_the_toolboxs(
        tools, host):
    with Site(host="127.0.0.1") as listed, Site(host="127.0.0.1") as other:
        allow(tools, f"{host}:{listed.port}")
        assert tools.bash(f"curl -sS localhost:{listed.port}") == "hello"
        assert "code 7" in refused(tools, f"curl -sS {other.url}")
        edit(tools, "--no-allow-host", f"{host}:{listed.port}")
        assert "code 7" in refused(tools, f"curl -sS {listed.url}")


def test_each_request_on_a_kept_connection_is_judged(tools, site):
    allow(tools, "site.test")
    with Site(host=PRIVATE) as inner:
        text = tools.bash(f"curl -s site.test:{site.port} {inner.url}")
    assert text.startswith("helloMuster refused")
    assert (len(site.seen), inner.seen) == (1, [])


@pytest.mark.parametrize("body", [
    "Content-Length: 2\r\n\r\nhi",
    "Transfer-Encoding: chunked\r\n\r\n2;x\r\nhi\r\n0\r\nA: b\r\n\r\n"])
def test_only_one_request_is_passed_on_and_its_host_is_the_judged_one(
        tools, site, body):
    allow(tools, PUBLIC)
    both = (f"POST {site.url}/one HTTP/1.1\r\nHost: other.test\r\n{body}"
            f"GET {site.url}/two HTTP/1.1\r\n\r\n")
    reply = tools.bash(python(
        f"link = connect({both!r}); link.shutdown(1); print(rest(link))"))
    assert reply.endswith("Connection: close\r\n\r\nhi\n")
    assert [(seen.path, seen.headers["Host"]) for seen in site.seen] == [
        ("/one", site.authority)]


@pytest.mark.parametrize("flags", ["-f", "--proxytunnel"])
def test_a_refusal_names_a_command_that_works(tools, flags):
    allow(tools, "inner.test")
    with Site(host=PRIVATE) as inner:
        fetch = f"curl -sS {flags} inner.test:{inner.port}"
        text = refused(tools, fetch)
        assert inner.seen == []
        remedy = text.split("with: muster ")[1].split("]")[0]
        assert tools.server.cli(*shlex.split(remedy)).returncode == 0
        assert tools.bash(fetch) == "hello"


@pytest.mark.parametrize("host", [
    "loop.test", "localhost", "a.localhost", "127.1", "0x7f000001",
    "2130706433", "0177.0.0.1", "0.0.0.0", "[::ffff:127.0.0.1]", "[::1]"])
def test_the_full_tier_does_not_reach_the_servers_loopback(tools, host):
    edit(tools, "--tier", "full", "--allow-host", "*")
    with Site(host="127.0.0.1") as local:
        reply = tools.bash(python(
            f"print(rest(connect('CONNECT {host}:{local.port} HTTP/1.1"
            "\\r\\n\\r\\n')))"))
    assert reply.startswith("HTTP/1.1 403") and "not public" in reply


def test_a_redirect_is_judged_like_any_request(tools, site):
    edit(tools, "--tier", "full")
    with Site(host=PRIVATE) as inner:
        site.scripts.append(lambda visit: visit.answer(
            302, b"", {"Location": f"http://inner.test:{inner.port}/"}))
        assert f"'{inner.authority}'" in refused(tools, f"curl -fL {site.url}")
    assert inner.seen == []


def test_a_refusal_does_not_show_a_secret_to_the_model(tools, server):
    server.set_credential("PLACE", "secret-place")
    edit(tools, "--tier", "full", "--secret", "PLACE")
    text = refused(tools, "curl -sf $PLACE.localhost:1 --noproxy ''")
    assert "Muster refused" in text and "secret-place" not in text


def test_a_host_that_cannot_be_reached_is_explained(tools):
    allow(tools, "site.test")
    assert "could not reach site.test:1: Failed to connect" in refused(
        tools, "curl -sS https://site.test:1")


def test_one_question_lets_every_waiting_connection_through(
        tools, site, server, agent, provider):
    fetch = f"curl -sS site.test:{site.port}"
    question = ask(tools, f"for i in 1 2 3; do {fetch} & done; wait")
    assert "site.test" in question["question"]
    assert [(request["kind"], request["subject"])
            for request in pending(tools)] == [("host", "site.test")]
    assert answer(tools, question, question["options"][0]) == "hello" * 3
    assert tools.bash(fetch) == "hello"

    other = Tools(server, provider, agent, server.create_conversation(agent),
                  server.chat())
    assert "denied it" in answer(other, ask(other, fetch), "Deny")


def test_always_adds_the_host_to_the_agent(tools, site, server, agent):
    question = ask(tools, f"curl -sS site.test:{site.port}")
    server.cli("approval", "allow", question["id"], "always")
    assert tools.finish()[0]["content"] == "hello"
    assert server.admin.get(f"/agents/{agent['id']}").expect(200)[
        "config"]["allowHosts"] == ["site.test"]


def test_a_denial_holds_for_the_turn_and_the_model_gets_its_reason(
        tools, site, agent):
    fetch = f"git ls-remote https://site.test:{site.port}/x"
    text = answer(tools, ask(tools, f"{fetch}; {fetch}"), "Use the mirror")
    assert "the user denied it: Use the mirror" in text
    assert f"edit {agent['name']} --allow-host 'site.test'" in text
    assert "denied it." in answer(tools, ask(tools, fetch), "no")
    assert site.seen == []


@pytest.mark.parametrize("resets", [0, 1])
def test_a_client_that_gives_up_is_not_served_later(tools, site, resets):
    question = ask(tools, python(f"""
import struct, time
link = connect("POST {site.url}/first HTTP/1.1\\nContent-Length: 1\\n\\nx")
while not os.path.exists("stop"):
    time.sleep(.05)
link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER,
                struct.pack("ii", {resets}, 0))
""") + f"; touch gone; curl -sd second {site.url}/second")
    tools.put({"stop": ""})
    until((tools.workspace / "gone").exists, "the first client's end")
    tools.server.cli("approval", "allow", question["id"])
    assert tools.finish()[0]["content"] == "second"
    assert [seen.path for seen in site.seen] == ["/second"]


def test_a_turn_asks_about_only_so_many_hosts_at_once(tools):
    text = tools.bash(python("""
import select
links = [connect(f"CONNECT n{i}.test:1 HTTP/1.1\\r\\n\\r\\n")
         for i in range(17)]
print(rest(select.select(links, [], [])[0][0]))"""))
    assert "asked about too many" in text
    assert pending(tools) == []


def test_the_end_of_a_turn_ends_a_jobs_wait(tools, site):
    ask(tools, f"curl -s site.test:{site.port} >said & "
        "until [ -e stop ]; do sleep .05; done")
    tools.put({"stop": ""})
    assert "has not answered" in tools.finish()[0]["content"]
    until(lambda: b"nobody can be asked" in tools.get("said"), "the refusal")


def test_the_wait_and_silence_are_bounded(make_tools, site):
    tools = make_tools({"network.host_wait_seconds": 1,
                        "network.idle_seconds": 1}, allowHosts=[PUBLIC])
    assert "has not answered" in refused(tools, "curl -f site.test")
    go_on = hold_halfway(site)
    assert "reset" in refused(tools, f"curl -sS {site.url}")
    go_on.set()


@pytest.mark.parametrize("sent, status", [
    ("'GET / HTTP/1.1'", 400), ("'nonsense'", 400),
    ("'GET https://site.test/ HTTP/1.1'", 400),
    ("'CONNECT site.test:99999 HTTP/1.1'", 400),
    ("'GET http://site.test/ HTTP/1.1\\r\\nA: ' + 'a' * 40000", 431)])
def test_a_bad_request_is_refused(tools, sent, status):
    assert tools.bash(python(
        f"print(rest(connect({sent} + '\\r\\n\\r\\n')))"
    )).startswith(f"HTTP/1.1 {status} Muster")


def test_a_conversations_connections_are_limited(tools, site):
    allow(tools, PUBLIC)
    assert "may have 512 at once" in tools.bash(python(
        "links = [connect() for _ in range(512)]; print(rest(connect()))"))
    assert tools.bash(f"curl -s --retry 9 {site.url} -o got; cat got"
                      ).startswith("hello")


@pytest.mark.parametrize("rule, problem", [
    ("https://site.test/x", "without a scheme"), ("a*.test", "stands alone"),
    ("site.test:0", "1 to 65535"), ("a b", "a host is"), ("", "a host is")])
def test_a_bad_rule_is_refused(server, agent, rule, problem):
    result = server.cli("agent", "edit", agent["id"], "--allow-host", rule)
    assert result.returncode != 0 and problem in result.stderr
    assert server.admin.put(
        f"/agents/{agent['id']}", {"allowHosts": [rule]}).status == 400


def test_the_proxy_runs_only_while_it_is_used(make_tools, site):
    tools = make_tools(allowHosts=[PUBLIC])
    server = tools.server
    for _ in range(2):
        assert server.processes("proxy") == []
        assert tools.bash(f"curl -sS {site.url}") == "hello"
        [proxy] = server.processes("proxy")
        assert proxy["restarts"] == 0
        seen = os.listdir(f"/proc/{proxy['pid']}/root/sandbox")
        assert "run" in seen and "keys" not in seen
        server.kill_child("toolbox", replaced=False)
        until(lambda: not server.processes("proxy"), "the proxy to leave")


def test_a_toolbox_outlives_the_proxy(make_tools, site):
    tools = make_tools(allowHosts=[PUBLIC])
    assert tools.bash(f"touch /tmp/same; curl -sS {site.url}") == "hello"
    assert tools.server.kill_child("proxy")["restarts"] == 1
    assert tools.bash(f"cat /tmp/same; curl -sS {site.url}") == "hello"


def test_a_waiting_connection_outlives_journald(make_tools, site):
    tools = make_tools()
    question = ask(tools, f"curl -sS {site.url}")
    tools.server.kill_child("journald")
    assert answer(tools, question, "yes") == "hello"


@pytest.mark.parametrize("command", ["upgrade", "daemon restart proxy"])
def test_a_download_outlasts_the_proxys_replacement(make_tools, site, command):
    tools = make_tools(allowHosts=[PUBLIC])
    go_on = hold_halfway(site)
    tools.start(ToolCall("bash", {"command": (
        f"curl -sS {site.url} >long & until [ -e new ]; do sleep .05; done; "
        f"curl -sS {site.url} >short; wait; cat long short; "
        "curl -s none.muster.internal")}))
    until(lambda: site.seen, "the download")
    old = processes.find(tools.server.processes("proxy")[0]["pid"])
    assert tools.server.cli(*command.split()).returncode == 0
    tools.put({"new": ""})
    until(lambda: len(site.seen) == 2, "a request through the successor")
    go_on.set()
    text = tools.finish()[0]["content"]
    assert text.startswith("abcdhello") and "no service named none" in text
    until(lambda: not old.is_alive(), "the old proxy's end")
    assert len(tools.server.processes("proxy")) == 1


@pytest.mark.parametrize("secure", [False, True])
def test_the_operators_proxy_and_authority_are_used(
        make_tools, tmp_path, secure):
    authority = Authority(tmp_path)
    with (Site(authority.context(HOST), "127.0.0.1") as tls,
          Site(host="127.0.0.1") as plain,
          Proxy(tls.port, secure and authority.context("localhost")) as proxy):
        proxy.login = "me:p@ss"
        url = f"http{'s' * secure}://me:p%40ss@localhost:{proxy.port}"
        tools = make_tools({
            "network.https_proxy": url, "network.http_proxy": url,
            "network.ca_file": authority.file}, tier="full")
        echo = ("head -c 5M /dev/urandom >/tmp/sent; curl -sS --data-binary "
                f"@/tmp/sent %s://{HOST}/ | cmp - /tmp/sent && echo same")
        assert tools.bash(echo % "https") == "same\n"
        proxy.target = plain.port
        assert tools.bash(echo % "http") == "same\n"
        assert "not public" in refused(tools, "curl https://inner.test")
        assert proxy.asked == [f"CONNECT {HOST}:443", f"POST http://{HOST}/"]
        assert "p%40ss" not in tools.bash("env")


class Socks(Relay):
    def greet(self, client):
        stream = client.makefile("rb", buffering=0)
        stream.read(stream.read(2)[1])
        client.sendall(b"\5\0")
        self.asked = stream.read(stream.read(5)[4] + 2)[:-2].decode()
        client.sendall(b"\5\0\0\1" + bytes(6))
        return b""


def test_a_socks_proxy_carries_the_request_as_the_server_wants_it(make_tools):
    with Site(host="127.0.0.1") as site, Socks(site.port) as socks:
        tools = make_tools(
            {"network.http_proxy": f"socks5h://localhost:{socks.port}"},
            allowHosts=[HOST])
        assert tools.bash(f"curl -sS {HOST}/page") == "hello"
    assert (socks.asked, site.seen[0].path) == (HOST, "/page")


def test_a_key_in_the_authorities_file_stays_outside(make_tools, tmp_path):
    authority = Authority(tmp_path)
    authority.context(HOST)
    [both] = tmp_path.glob("server*")
    assert "PRIVATE KEY" in both.read_text()
    tools = make_tools({"network.ca_file": both})
    assert both.read_text().split()[2] in tools.bash("head $SSL_CERT_FILE")
    refused(tools, "grep PRIVATE $SSL_CERT_FILE")


def test_it_works_without_a_sandbox(make_tools, site):
    tools = make_tools({"sandbox.mode": "off"}, allowHosts=[PUBLIC])
    assert tools.bash(f"curl -sS {site.url}") == "hello"
    assert tools.server.processes("proxy")


@pytest.mark.parametrize("asker", ["Hello", "a"])
def test_a_host_is_allowed_for_a_conversation_and_its_sub_agents(
        server, provider, agent, conversation, chat, site, asker):
    family = Family(server, provider)
    visit = ToolCall("bash", {"command": f"curl -sS -m 5 {site.url}"})
    if asker == "Hello":
        family.reply("Hello", visit)
    for task in "ab":
        family.reply("Hello", spawn(task))
        family.reply(task, visit)
    family.reply("Hello", visit)
    turn = chat.start(conversation)
    [question] = events(chat.until_event("question"), "question")
    chat.send({"type": "answer", "id": turn, "questionId": question["id"],
               "answer": "Allow for this conversation"})
    assert events(chat.finish(), "question") == []
    for task in "a", "b", "Hello":
        assert family.requests[task][-1].parts("tool_result")[-1] == "hello"
    family.reply("Hello", visit)
    turn = chat.start(server.create_conversation(agent))
    chat.until_event("question")
    chat.cancel(turn)


def test_a_host_that_a_lead_was_allowed_is_not_its_executors(
        server, provider, agent, site):
    visit = ToolCall("bash", {"command": f"curl -sS -m 5 {site.url}"})
    member = server.create_agent(agent["config"]["model"])
    team = Team(server, provider, agent, member)
    provider.reply(visit)
    provider.reply(delegate("Visit it"))
    provider.reply("Waiting.")
    provider.reply(visit)
    turn = team.start()
    [question] = events(team.chat.until_event("question"), "question")
    team.chat.send({"type": "answer", "id": turn, "questionId": question["id"],
                    "answer": "Allow for this conversation"})
    team.chat.finish()
    [session] = team.board()
    team.wait_for(session, condition="waiting for the user")
    assert len(site.seen) == 1
    server.admin.post(f"/api/v1/conversations/{session}/cancel").expect(200)
