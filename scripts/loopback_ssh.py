"""A real sshd on loopback, with keys made for it, behind a wire that can be slowed or cut.

The tests and the benchmarks reach it as `ssh://board`.
"""

import contextlib
import os
import queue
import shlex
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

LOOPBACK = "127.0.0.1"


class Wire:
    """Carries each connection to its own port on to another port."""

    def __init__(self, far_port: int) -> None:
        self.far_port = far_port
        self.listener = socket.create_server((LOOPBACK, 0))
        self.port: int = self.listener.getsockname()[1]
        self.ends: list[socket.socket] = []
        self.reset()
        threading.Thread(target=self._accept, daemon=True).start()

    def reset(self) -> None:
        self.cut()
        self.delay = 0.0  # In seconds, each way.
        self.sent = self.received = 0  # In bytes.
        # Once this holds, no byte gets through and neither end is told, as when a cable is pulled.
        self.is_dead: Callable[[], bool] = lambda: False

    def cut(self) -> None:
        while self.ends:
            with contextlib.suppress(OSError):
                self.ends.pop().shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                far = socket.create_connection((LOOPBACK, self.far_port))
                self.ends += [near, far]
                for source, sink, count in (near, far, "sent"), (far, near, "received"):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    carried: queue.Queue[tuple[float, bytes]] = queue.Queue()
                    reader = threading.Thread(target=self._read, args=(source, carried, count))
                    for thread in reader, threading.Thread(target=_write, args=(sink, carried)):
                        thread.daemon = True
                        thread.start()

    def _read(
        self, source: socket.socket, carried: queue.Queue[tuple[float, bytes]], count: str
    ) -> None:
        with contextlib.suppress(OSError):
            while (block := source.recv(65536)) and not self.is_dead():
                setattr(self, count, getattr(self, count) + len(block))
                carried.put((time.monotonic() + self.delay, block))
            if block:
                return
        carried.put((0, b""))


def _write(sink: socket.socket, carried: queue.Queue[tuple[float, bytes]]) -> None:
    with contextlib.suppress(OSError):
        while (next_one := carried.get())[1]:
            time.sleep(max(next_one[0] - time.monotonic(), 0))
            sink.sendall(next_one[1])
        sink.shutdown(socket.SHUT_WR)


class Board:
    """With `bin` first on the PATH, `ssh` has a configuration that knows this machine."""

    def __init__(self, folder: Path, sshd: Path) -> None:
        self.bin, self.cache, self.scratch = (folder / name for name in ("bin", "cache", "scratch"))
        self.bin.mkdir()
        self.scratch.mkdir()
        for key in "host", "user":
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", str(folder / key)]
            subprocess.run(keygen, check=True)
        with socket.create_server((LOOPBACK, 0)) as probe:
            self.port: int = probe.getsockname()[1]
        self.wire = Wire(self.port)
        (folder / "known").write_text("board " + (folder / "host.pub").read_text())
        (folder / "sshd_config").write_text(f"""
            ListenAddress {LOOPBACK}:{self.port}
            HostKey {folder}/host
            AuthorizedKeysFile {folder}/user.pub
            AuthenticationMethods publickey
            PidFile none
            StrictModes no
            SetEnv OPMETER_CACHE={self.cache} TMPDIR={self.scratch} HOME={folder}
        """)
        (folder / "config").write_text(f"""
            Host board
              HostKeyAlias board
              # What a user may have for logging in.
              RemoteCommand tmux attach
              RequestTTY force
            Host *
              HostName {LOOPBACK}
              Port {self.wire.port}
              IdentityFile {folder}/user
              IdentitiesOnly yes
              UserKnownHostsFile {folder}/known
              GlobalKnownHostsFile none
        """)
        ssh = shlex.join([str(shutil.which("ssh")), "-F", str(folder / "config")])
        (self.bin / "ssh").write_text(f'#!/bin/sh\nexec {ssh} "$@"\n')
        (self.bin / "ssh").chmod(0o700)
        self.server = subprocess.Popen(
            [sshd, "-D", "-e", "-f", folder / "sshd_config"], stderr=subprocess.PIPE, text=True
        )
        assert self.server.stderr is not None
        if "listening" not in (line := self.server.stderr.readline()):
            raise SystemExit(f"sshd did not start: {line}")
        threading.Thread(target=self.server.stderr.read, daemon=True).start()

    def path(self) -> str:
        return f"{self.bin}{os.pathsep}{os.environ['PATH']}"

    def processes(self) -> list[int]:
        """All that a login has started, wherever they now are in the tree of processes."""
        mark = f"OPMETER_CACHE={self.cache}\0".encode()
        found = []
        for environment in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if mark in environment.read_bytes():
                    found.append(int(environment.parent.name))
        return found


@contextlib.contextmanager
def board_in(folder: Path, cache: Path) -> Iterator[Board]:
    """`cache` is where ./dev has unpacked sshd."""
    board = Board(folder, cache / "openssh-server" / "usr" / "sbin" / "sshd")
    try:
        yield board
    finally:
        board.wire.listener.close()
        board.wire.cut()
        board.server.terminate()
        board.server.wait()
