"""An engine's program that a test plays, over the socket PUPPET names.

It reports how it was started and each line that it reads, and does as it is
told. So one program serves for every protocol.
"""
import json
import os
import select
import socket
import subprocess
import sys


def main():
    link = socket.socket(socket.AF_UNIX)
    link.connect(os.environ["PUPPET"])

    def report(kind, value):
        link.sendall(json.dumps([kind, value]).encode() + b"\n")

    def obey(verb, value):
        if verb == "exit":
            os._exit(value)
        elif verb == "shell":
            done = subprocess.run(
                value, shell=True, stdin=subprocess.DEVNULL, text=True,
                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            report("shell", [done.returncode, done.stdout])
        else:
            stream = getattr(sys, verb).buffer
            stream.write(value.encode(errors="surrogateescape"))
            stream.flush()

    report("start", {"arguments": sys.argv[1:], "cwd": os.getcwd(),
                     "environment": dict(os.environ)})
    unread = {0: b"", link.fileno(): b""}
    while True:
        for fd in select.select(unread, [], [])[0]:
            if not (fresh := os.read(fd, 1 << 20)):
                return
            *lines, unread[fd] = (unread[fd] + fresh).split(b"\n")
            for line in lines:
                if fd == 0:
                    report("line", json.loads(line))
                else:
                    obey(*json.loads(line))


if __name__ == "__main__":
    main()
