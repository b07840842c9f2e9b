"""The process that holds an Internet's namespaces; see internet.py, which starts it.

It stays in the near network namespace, and joins a far one to it by a veth pair. Neither has
another interface or a default route. For each request on its standard input, a packet socket, it
sends back a new socket, bound in the far namespace or the near one.
"""

import ctypes
import json
import os
import pathlib
import socket
import subprocess
import sys

CLONE_NEWNET = 0x40000000
libc = ctypes.CDLL(None, use_errno=True)


def call(function, *arguments):
    if function(*arguments) < 0:
        raise OSError(ctypes.get_errno(), function.__name__)


def configure(addresses):
    pathlib.Path("/proc/sys/net/ipv6/conf/wire/accept_dad").write_text("0")
    lines = ["link set lo up", *(f"address add {each} dev wire" for each in addresses),
             "link set wire up"]
    subprocess.run(["ip", "-batch", "-"], input="\n".join(lines), text=True, check=True)


def main():
    addresses = json.loads(sys.argv[1])
    spaces = {"near": os.open("/proc/self/ns/net", os.O_RDONLY)}
    call(libc.unshare, CLONE_NEWNET)
    spaces["far"] = os.open("/proc/self/ns/net", os.O_RDONLY)
    subprocess.run(["ip", "link", "add", "wire", "type", "veth", "peer", "name", "wire", "netns",
                    f"/proc/{os.getpid()}/fd/{spaces['near']}"], check=True)
    configure(addresses["far"])
    call(libc.setns, spaces["near"], CLONE_NEWNET)
    configure(addresses["near"])

    channel = socket.socket(fileno=0)
    channel.send(str(os.getpid()).encode())
    while request := channel.recv(1024):
        side, kind, address, port = json.loads(request)
        call(libc.setns, spaces[side], CLONE_NEWNET)
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind) as made:
            call(libc.setns, spaces["near"], CLONE_NEWNET)
            made.bind((address, port))
            socket.send_fds(channel, [b"."], [made.fileno()])


if __name__ == "__main__":
    main()
