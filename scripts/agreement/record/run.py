"""Records batches of cases, each on a control plane of its own."""

import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

from ..cases import SECTIONS
from ..families import FAMILIES
from ..plane import control_plane

PORTS_PER_PLANE = 4


def record_case(out: Path, family: str, seed: int, port: int) -> bool:
    name, started = f"{family}-{seed:03}", time.monotonic()
    try:
        with control_plane(port) as plane:
            case = FAMILIES[family](plane, seed)
            case.expected["kubernetes"] = plane.api.call("GET", "/version")["gitVersion"].removeprefix("v")
    except Exception:  # noqa: BLE001 - the other cases are still worth having
        print(f"{name} was not recorded:\n{traceback.format_exc()}", file=sys.stderr, flush=True)
        return False
    case.write(out / name)
    counts = ", ".join(f"{len(case.entries(section))} {section}" for section in SECTIONS if case.entries(section))
    print(f"{name}: {counts} in {time.monotonic() - started:.0f} s", flush=True)
    return True


def record(out: Path, wanted: list[tuple[str, int]], first_port: int, jobs: int) -> bool:
    """Records each family and seed under `out`. True if all of them were recorded."""
    ports: SimpleQueue[int] = SimpleQueue()
    for job in range(jobs):
        ports.put(first_port + job * PORTS_PER_PLANE)

    def on_a_free_port(case: tuple[str, int]) -> bool:
        port = ports.get()
        try:
            return record_case(out, *case, port)
        finally:
            ports.put(port)

    with ThreadPoolExecutor(jobs) as pool:
        return all(list(pool.map(on_a_free_port, wanted)))
