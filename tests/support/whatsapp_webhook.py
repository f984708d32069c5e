"""Meta's side of a WhatsApp webhook; see whatsapp.py."""
import collections
import contextlib
import hmac
import http.client
import json
import secrets
import ssl
import threading
import time
import urllib.parse

from .wait import PATIENCE, until

RETRY_DELAY = 0.05


class Webhook:
    """Posts each body in turn, again and again until it is answered 200.

    Bodies wait while url is None. answers has the status of every attempt,
    or None where the connection failed.
    """

    def __init__(self, fake):
        self.url = self._context = self._gathered = None
        self.pending = collections.deque()
        self.answers = []
        self._fake = fake
        threading.Thread(target=self._deliver, daemon=True).start()

    def aim(self, url, ca=None):
        """ca is the file that an https address is checked against."""
        with self._fake.changed:
            self._context = ca and ssl.create_default_context(cafile=ca)
            self.url = url
            self._fake.changed.notify_all()

    def subscribe(self, url, ca=None):
        """Aim there, and say whether the challenge came back."""
        self.aim(url, ca)
        challenge = str(secrets.randbelow(2 ** 31))
        return self.verify(challenge) == (200, challenge.encode())

    def verify(self, challenge, token=None, mode="subscribe"):
        """Return the status and the body."""
        return self._request("GET", "?" + urllib.parse.urlencode({
            "hub.mode": mode, "hub.challenge": challenge,
            "hub.verify_token": token or self._fake.verify_token}))

    def body(self, *values):
        """The first two values share an entry, so both lists get walked."""
        changes = [{"value": value, "field": "messages"} for value in values]
        entries = [{"id": self._fake.account_id, "changes": changes[i:i + 2]}
                   for i in range(0, len(changes), 2)]
        text = json.dumps({"object": "whatsapp_business_account",
                           "entry": entries}, separators=(",", ":"))
        # As Meta does, so a signature holds for the raw bytes alone.
        return text.replace("/", "\\/").encode()

    def signature(self, body, secret=None):
        key = (secret or self._fake.app_secret).encode()
        return "sha256=" + hmac.new(key, body, "sha256").hexdigest()

    def post(self, body, signature=None):
        """Post once, and return the status. A signature of "" sends none."""
        headers = {"Content-Type": "application/json"}
        if signature != "":
            headers["X-Hub-Signature-256"] = signature or self.signature(body)
        return self._request("POST", "", body, headers)[0]

    def send(self, value):
        with self._fake.changed:
            if self._gathered is not None:
                self._gathered.append(value)
            else:
                self.pending.append(self.body(value))
                self._fake.changed.notify_all()

    def send_again(self, said):
        self.send(said.value)

    @contextlib.contextmanager
    def together(self, batch=True, copies=1, reverse=False):
        """Hold what is sent within; then post it in one body, or one each."""
        with self._fake.changed:
            self._gathered = values = []
        try:
            yield
        finally:
            with self._fake.changed:
                self._gathered = None
                if reverse:
                    values.reverse()
                bodies = ([self.body(*_merged(values))] if batch and values
                          else [self.body(value) for value in values])
                self.pending.extend(bodies * copies)
                self._fake.changed.notify_all()

    def wait_until_delivered(self):
        until(lambda: not self.pending, "the webhook to answer 200")

    def _request(self, verb, query, body=None, headers=None):
        url = urllib.parse.urlsplit(self.url)
        if url.scheme == "https":
            connection = http.client.HTTPSConnection(
                url.netloc, timeout=PATIENCE, context=self._context)
        else:
            connection = http.client.HTTPConnection(
                url.netloc, timeout=PATIENCE)
        with contextlib.closing(connection):
            connection.request(verb, (url.path or "/") + query, body,
                               headers or {})
            reply = connection.getresponse()
            return reply.status, reply.read()

    def _deliver(self):
        fake = self._fake
        while not fake.closed:
            with fake.changed:
                if not (self.pending and self.url):
                    fake.changed.wait(1)
                    continue
            try:
                status = self.post(self.pending[0])
            except (OSError, http.client.HTTPException):
                status = None
            self.answers.append(status)
            if status == 200:
                self.pending.popleft()
            else:
                time.sleep(RETRY_DELAY)


def _merged(values):
    """One sender's messages in a row share a value."""
    merged = []
    for value in values:
        last = merged[-1] if merged else {}
        if "contacts" in value and value["contacts"] == last.get("contacts"):
            merged[-1] = last | {
                "messages": last["messages"] + value["messages"]}
        else:
            merged.append(value)
    return merged
