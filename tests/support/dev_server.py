"""A development server, which tests run inside a toolbox: PORT [ADDRESS]."""
import base64
import hashlib
import http.server
import json
import socket
import sys
import threading

PORT = int(sys.argv[1])
ADDRESS = sys.argv[2] if sys.argv[2:] else "127.0.0.1"
GATE = threading.Event()


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        if self.headers["Host"] != f"localhost:{PORT}":
            self.send_error(403)
        elif self.headers["Upgrade"]:
            self.echo_frames()
        elif self.path == "/stream":
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nfirst\n")
            GATE.wait()
            self.wfile.write(b"second\n")
        else:
            super().do_GET()

    def do_POST(self):
        """/raw replies with the body itself; any other path describes it."""
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/release":
            GATE.set()
        if self.path != "/raw":
            body = b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps({
                "path": self.path, "headers": dict(self.headers),
                "size": len(body)}).encode()
        self.wfile.write(body)

    def echo_frames(self):
        key = self.headers["Sec-WebSocket-Key"]
        accept = base64.b64encode(hashlib.sha1(
            f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest())
        self.wfile.write(
            b"HTTP/1.1 101 Yes\r\nConnection: Upgrade\r\n"
            b"Upgrade: websocket\r\nSec-WebSocket-Protocol: vite-hmr\r\n"
            b"Sec-WebSocket-Accept: " + accept + b"\r\n\r\n\x81\x09connected")
        while len(head := self.rfile.read(2)) == 2:
            short = head[1] & 127
            long = self.rfile.read({126: 2, 127: 8}.get(short, 0))
            mask = self.rfile.read(4)
            data = self.rfile.read(int.from_bytes(long, "big") or short)
            self.wfile.write(bytes([head[0], short]) + long + bytes(
                byte ^ mask[i % 4] for i, byte in enumerate(data)))


class Server(http.server.ThreadingHTTPServer):
    address_family = socket.AF_INET6 if ":" in ADDRESS else socket.AF_INET
    request_queue_size = 128


with Server((ADDRESS, PORT), Handler) as server:
    print("Listening", flush=True)
    server.serve_forever()
