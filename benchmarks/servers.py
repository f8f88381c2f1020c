"""Real server processes on loopback, for benchmarks and tests."""

import http.client
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """`foldwise serve` with these FOLDWISE_* settings, or another `command` that takes `--port`."""

    def __init__(self, command=(sys.executable, "-m", "foldwise", "serve"), port=None, ready="/readyz", **settings):
        self.command, self.port, self.ready = command, port or free_port(), ready
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {f"FOLDWISE_{name.upper()}": str(value) for name, value in settings.items()}

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        self._folder.cleanup()

    def start(self):
        began = time.perf_counter()
        with self._log.open("ab") as log:
            command = [*self.command, "--port", str(self.port)]
            self.process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        while self.process.poll() is None and time.perf_counter() - began < 180:
            with suppress(OSError):
                if self.call("GET", self.ready)[0] == 200:
                    self.seconds_to_ready = time.perf_counter() - began
                    return
            time.sleep(0.02)
        self.process.kill()
        raise RuntimeError(f"The server did not start:\n{self.log}")

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    @property
    def log(self):
        return self._log.read_text()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)

    def call(self, method, path, body=None, headers=None, connection=None):
        """The status and the whole body."""
        own = connection or self.connect()
        try:
            own.request(method, path, body, {"Content-Type": "application/json"} | (headers or {}))
            response = own.getresponse()
            return response.status, response.read()
        finally:
            if connection is None:
                own.close()

    def fork_servers(self):
        return psutil.Process(self.process.pid).children()

    def workers(self):
        """Those of the present fork server."""
        return [worker for parent in self.fork_servers() for worker in parent.children()]

    def total(self, measure):
        """The sum of `measure` over the server's processes."""
        root, amount = psutil.Process(self.process.pid), 0
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                amount += measure(process)
        return amount
