"""Keeps creating, relabelling and deleting pods."""

import contextlib
import itertools
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from scripts.agreement.kube import Client
from scripts.agreement.plane import Plane

from .case import NODES, pod

ALIVE = 15
PAUSE = 0.04


def replace_pods(plane: Plane, stop: threading.Event) -> None:
    api = Client(plane.folder, plane.port)
    with contextlib.closing(api.link):
        for number in itertools.count():
            api.create(pod(f"churn-{number}", NODES[number % len(NODES)], f"{1 + number % 97}m"))
            if number >= ALIVE:
                api.patch(pod(f"churn-{number - ALIVE // 2}"), {"metadata": {"labels": {"turn": str(number)}}})
                api.delete(pod(f"churn-{number - ALIVE}"))
            if stop.wait(PAUSE):
                return


@contextlib.contextmanager
def churn(plane: Plane) -> Iterator[None]:
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(replace_pods, plane, stop)
        try:
            yield
        finally:
            stop.set()
            work.result()
