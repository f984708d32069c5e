"""The pinned listener and its QR code, as outside programs see them."""
import asyncio
import base64
import hashlib
import json
import ssl
import subprocess

import pytest
import websockets
from cryptography import x509
from cryptography.hazmat.primitives import serialization

from support.api import Api
from support.chat import is_terminal, message, text_of
from support.phone import Pin
from support.wait import PATIENCE

pytestmark = pytest.mark.shared

PIXELS_PER_MODULE = 4
CURL_WRONG_PIN = 90


@pytest.fixture
def phone(server):
    return server.pair()


@pytest.fixture
def certificate(phone, tmp_path):
    """A file of what the listener shows, which matched the phone's pin."""
    path = tmp_path / "pinned.pem"
    path.write_text(ssl.DER_cert_to_PEM_cert(
        phone.connect().getpeercert(binary_form=True)))
    return path


def curl(phone, path, *options):
    return subprocess.run(
        ["curl", "--silent", "--fail", "--noproxy", "*", *options,
         "--header", f"Authorization: Bearer {phone.token}",
         f"https://127.0.0.1:{phone.port}/mobile/v1{path}"],
        capture_output=True, timeout=PATIENCE)


def curl_pin(public_key):
    digest = hashlib.sha256(public_key).digest()
    return "sha256//" + base64.b64encode(digest).decode()


@pytest.mark.parametrize("version", [["--tlsv1.3"], ["--tls-max", "1.2"]])
def test_curl_verifies_it(server, phone, certificate, version):
    result = curl(phone, "/identity", "--cacert", certificate, *version)
    assert result.returncode == 0
    assert json.loads(result.stdout) == server.mobile.get("/identity").json


def test_curl_pins_it(phone, certificate):
    key = x509.load_pem_x509_certificate(
        certificate.read_bytes()).public_key().public_bytes(
            serialization.Encoding.DER,
            serialization.PublicFormat.SubjectPublicKeyInfo)
    assert [
        curl(phone, "/agents", "--insecure", "--pinnedpubkey",
             curl_pin(pinned)).returncode for pinned in (key, b"another")
    ] == [0, CURL_WRONG_PIN]


def test_websockets_runs_a_turn_and_is_told_of_the_revocation(
        server, phone, certificate, provider, conversation):
    async def converse():
        async with websockets.connect(
                f"wss://localhost:{phone.port}/ws/chat",
                ssl=ssl.create_default_context(cafile=certificate),
                extra_headers={"Authorization": f"Bearer {phone.token}"},
        ) as socket:
            await (await socket.ping())
            await socket.send(json.dumps(message(conversation)))
            frames = [json.loads(await socket.recv())]
            while not is_terminal(frames[-1]):
                frames.append(json.loads(await socket.recv()))
            server.cli("device", "revoke", phone.name)
            await socket.wait_closed()
            return text_of(frames), socket.close_code

    provider.reply("Grüß ", "dich")
    assert asyncio.run(
        asyncio.wait_for(converse(), PATIENCE)) == ("Grüß dich", 4001)


def picture_of(output):
    """The lines of half blocks as a dark screen shows them, in PGM."""
    lines = [line for line in output.splitlines() if line.startswith("█")]
    rows = [bytes(255 * (c in inked) for c in line
                  for _ in range(PIXELS_PER_MODULE))
            for line in lines for inked in ("█▀", "█▄")
            for _ in range(PIXELS_PER_MODULE)]
    assert len(lines[0]) <= 80
    return b"P5 %d %d 255\n" % (len(rows[0]), len(rows)) + b"".join(rows)


def test_zbar_reads_a_working_payload_from_the_printed_code(server, tmp_path):
    printed = server.cli("device", "pair", "qr", "--host", "pi.example.org")
    (tmp_path / "code.pgm").write_bytes(picture_of(printed.stdout))
    payload = json.loads(subprocess.run(
        ["zbarimg", "--quiet", "--raw", "--nodbus", tmp_path / "code.pgm"],
        check=True, capture_output=True).stdout)
    assert (payload["v"], payload["host"]) == (3, "pi.example.org")
    Api(payload["mgmtPort"], payload["mgmtToken"], "/mobile/v1",
        Pin(payload["tlsCertificateSha256"])).get("/agents").expect(200)


def test_the_payload_fits_dashs_schema(phone, dash_schema):
    dash_schema.validate("PairingPayload", phone.pairing)
