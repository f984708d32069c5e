"""The listener for chat platforms' webhooks: its place and its certificate."""
import socket
import ssl

import pytest

from support.api import Api
from support.network import Authority
from support.wait import PATIENCE, until

MIB = 1024 * 1024


def served_certificate(port, authority):
    context = ssl.create_default_context(cafile=authority.file)
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as plain:
        with context.wrap_socket(plain, server_hostname="localhost") as tls:
            return tls.getpeercert(binary_form=True)


def certificate_in(path):
    text, end, _ = path.read_text().partition("-----END CERTIFICATE-----")
    return ssl.PEM_cert_to_DER_cert(text + end)


def test_a_reload_opens_it_for_webhooks_alone_and_closes_it(server):
    assert server.webhook_port is None
    server.reload({"webhook.port": 0})
    port = server.webhook_port
    api = Api(port, server.chat_token)
    for path in "/health", "/mobile/v1/agents", "/ws/chat", "/v1/models":
        assert api.get(path, {"Host": "hooks.example.org"}).status == 404
    assert api.post("/none", b"x" * 3 * MIB).status == 404
    assert api.post("/none", b"x" * (3 * MIB + 1)).status == 413

    server.kill_child("channeld", replaced=False)
    assert api.get("/none").status == 404
    assert server.cli("upgrade").returncode == 0
    assert server.webhook_port == port
    assert api.get("/none").status == 404

    server.reload({"webhook.port": ""})
    assert server.webhook_port is None
    with pytest.raises(ConnectionRefusedError):
        api.get("/none")


def test_a_renewal_applies_and_a_bad_one_changes_nothing(
        make_server, tmp_path):
    authority = Authority(tmp_path)
    first, second, third = (authority.issue("localhost") for _ in range(3))
    chain, key = tmp_path / "fullchain.pem", tmp_path / "privkey.pem"

    def install(certificate_from, key_from):
        chain.write_text(
            ssl.DER_cert_to_PEM_cert(certificate_in(certificate_from))
            + authority.file.read_text())
        key.write_text(key_from.read_text().split("CERTIFICATE-----\n")[-1])

    def served():
        return served_certificate(server.webhook_port, authority)

    install(first, first)
    server = make_server({
        "webhook.port": 0, "webhook.certificate": chain, "webhook.key": key,
    }).start()
    assert served() == certificate_in(first)
    context = ssl.create_default_context(cafile=authority.file)
    api = Api(server.webhook_port, None, tls=context)
    assert api.post("/none", b"x" * 3 * MIB).status == 404

    install(second, second)
    server.reload()
    until(lambda: served() == certificate_in(second), "the renewal")

    install(third, first)
    server.reload()
    until(lambda: "the key is not the first certificate's" in server.log,
          "the complaint")
    assert served() == certificate_in(second)
    server.kill_child("channeld")
    assert served() == certificate_in(second)


@pytest.mark.parametrize("settings, complaint", [
    ({"webhook.certificate": "/no/such.pem"}, "cannot read /no/such.pem"),
    ({"webhook.certificate": "/dev/null"}, "not in PEM form"),
    ({"webhook.key": "/dev/null"}, "needs webhook.certificate"),
    ({"webhook.address": "hooks.example.org"}, "must be an IP address"),
])
def test_bad_settings_stop_the_start(make_server, settings, complaint):
    result = make_server({"webhook.port": 0} | settings).run()
    assert result.returncode == 1
    assert complaint in result.stderr
