"""The loopback ports that the tests take."""

import contextlib
import itertools
import socket

# The control plane takes this one and the next two.
PLANE = 18000
# For tests that leave more behind than nodes and pods.
OWN_PLANE = 18004
FLEET_PLANES = (18008, 18012, 18016)
POSTGRES = 18020
OTHERS = range(18030, 19000)
_turns = itertools.cycle(OTHERS)


def free_port() -> int:
    for port in itertools.islice(_turns, len(OTHERS)):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise RuntimeError(f"no port in {OTHERS} is free")
