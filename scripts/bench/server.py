"""A server that is measured until it has given its first full answer."""

import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from typing import IO

from ..agreement.plane import wait_for
from .tools import Cost, stowage

# Long enough for the first checkpoint of the largest cluster, which the peak includes.
SETTLE_SECONDS = 20


def answers(url: str) -> bool:
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read()
    except urllib.error.HTTPError:
        return False
    return True


def serving_cost(arguments: list[str], env: dict[str, str], stdin: IO[bytes] | None = None) -> Cost:
    with tempfile.TemporaryDirectory() as data:
        command = [str(stowage()), "serve", "--listen", "127.0.0.1:0", "--data-dir", data, *arguments]
        with subprocess.Popen(command, env=env, stdin=stdin, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                address = server.stdout.readline().split()[-1]
                wait_for("the first answer", lambda: answers(f"{address}/api/v1/nodes?limit=5000"), 600)
                cpu = Cost.so_far(server.pid).cpu
                time.sleep(SETTLE_SECONDS)
                return Cost(cpu, Cost.so_far(server.pid).peak)
            finally:
                server.kill()
