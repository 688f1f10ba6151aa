"""Start a Jupyter server the way a user would, and talk to it on loopback."""

import contextlib
import json
import os
import re
import socket
import subprocess
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import psutil

SECONDS_TO_START = 120
# Jupyter refuses to run as root unless it is told to, and CI machines often are root.
HEADLESS = ["--no-browser", *(["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else [])]


@dataclass
class Server:
    process: subprocess.Popen
    log: Path
    url: str
    token: str

    def get(self, path):
        request = urllib.request.Request(self.url + path, headers={"Authorization": f"token {self.token}"})
        return open_url(request)

    def api(self, path):
        with self.get(f"/api/{path}") as response:
            return json.load(response)


def open_url(request):
    return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def own_jupyter_folders(home):
    """An environment in which Jupyter neither reads nor writes the settings of whoever runs the tests."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("JUPYTER")}
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    return inherited | {name: str(home / f".{name.lower()}") for name in names}


@contextlib.contextmanager
def serving(command, cwd, env):
    log = cwd / ".server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*map(str, command), *HEADLESS], cwd=cwd, env=env, stdout=output, stderr=output
        )
    try:
        yield Server(process, log, *_address_in(log, process))
    finally:
        children = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(20)
        process.kill()
        process.wait()
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _address_in(log, process):
    deadline = time.monotonic() + SECONDS_TO_START
    while process.poll() is None and time.monotonic() < deadline:
        found = re.search(r"(http://127\.0\.0\.1:(\d+))/\S*token=(\w+)\n", log.read_text(errors="replace"))
        if found and _is_listening(int(found[2])):  # Jupyter prints its address a moment before that
            return found[1], found[3]
        time.sleep(0.1)
    raise AssertionError(f"Jupyter did not start:\n{log.read_text(errors='replace')}")
