"""Whether CPU time and memory grow no faster than the cluster."""

import subprocess

from ..agreement.plane import environment
from .server import serving_cost
from .tools import FOLDER, PODS_PER_NODE, generator


def measure() -> None:
    print("| Nodes | CPU time | For 1,000 pods | Peak memory | For 1,000 pods |\n| --- | --- | --- | --- | --- |")
    for nodes in (500, 5000, 50_000):
        with subprocess.Popen(generator(nodes), stdout=subprocess.PIPE) as source:
            cost = serving_cost(["--from", "-"], environment(FOLDER / "no-kubeconfig"), source.stdout)
        thousands = nodes * PODS_PER_NODE / 1000
        cpu, peak = f"{cost.cpu:.2f} s | {cost.cpu / thousands * 1000:.1f} ms", f"{cost.peak:.0f} MB"
        print(f"| {nodes:,} | {cpu} | {peak} | {cost.peak / thousands:.2f} MB |", flush=True)
