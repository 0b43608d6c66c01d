"""Families for preemption and nominated nodes."""

from collections.abc import Iterator

from ..objects import ZONE, Json, hard_spread, name_of, obj, plain_spec
from .core import Core, Probe
from .parts import APPS, SPACES, ZONES


def _cores(node: Json) -> int:
    return int(node["status"].get("capacity", {}).get("cpu", 0))


class Preemption(Core):
    """Victims, budgets, the choice of node, and pods that may not preempt."""

    node_count = (4, 8)
    residents_per_node = (4, 10)
    big_residents = 0.1
    sized_to_node = 0.8
    resizing = 0.0
    terminating = 0.0
    fussiness = 0.4
    probe_count = 50

    def resident(self, index: int, node: Json) -> Json:
        pod = super().resident(index, node)
        pod["spec"]["priorityClassName"] = self.pick(["low", "low", "middle", "high"])
        if self.chance(self.sized_to_node):
            pod["spec"].pop("resources", None)
            pod["spec"]["containers"] = plain_spec(f"{_cores(node) * self.pick([60, 100, 150, 220])}m")["containers"]
        return pod

    def policies(self) -> Iterator[Json]:
        for space in SPACES:
            spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": self.pick(APPS)}}}
            status = {
                "disruptionsAllowed": self.pick([0, 1]),
                "currentHealthy": 2,
                "desiredHealthy": 2,
                "expectedPods": 2,
            }
            yield obj("PodDisruptionBudget", "guard", space, spec=spec, status=status)

    def pod(self, name: str) -> Json:
        pod = super().pod(name)
        pod["spec"]["priorityClassName"] = self.pick(["middle", "middle", "high", "high", "high", "polite"])
        pod["spec"].pop("resources", None)
        requests = {"cpu": self.pick(["3", "6", "7", "12"]), "memory": self.pick(["2Gi", "12Gi", "24Gi"])}
        pod["spec"]["containers"][0]["resources"] = {"requests": requests}
        return pod

    def probe(self, name: str) -> Probe:
        """Most probes want the greater part of the largest node, which only evictions can give them."""
        pod = self.pod(name)
        if self.chance(0.7):
            cores = max(map(_cores, self.nodes))
            pod["spec"]["containers"] = plain_spec(f"{cores * self.pick([200, 300, 450, 600, 750])}m")["containers"]
        return Probe(pod)

    def covers(self, probe: Probe, outcome: Json) -> Iterator[str]:
        if "preemption" in outcome:
            yield "preemption"
        if "preemptionPolicy=Never" in outcome.get("messageRest", ""):
            yield "ineligible: policy Never"
        if "terminating pod on the nominated node" in outcome.get("messageRest", ""):
            yield "ineligible: awaiting victims"


class Nominated(Preemption):
    """Pending pods with a nominated node, some of whose victims are still terminating."""

    terminating = 0.25
    fussiness = 0.2
    big_residents = 0.25
    sized_to_node = 0.5

    def terminate(self, pod: Json) -> None:
        super().terminate(pod)
        reason = self.pick(["PreemptionByScheduler", "PreemptionByScheduler", "EvictionByEvictionAPI"])
        pod["status"]["conditions"] = [{"type": "DisruptionTarget", "status": "True", "reason": reason}]

    def probe(self, name: str) -> Probe:
        pod = self.pod(name)
        if self.chance(0.4):
            pod["spec"]["containers"] = plain_spec(self.pick(["100m", "500m"]))["containers"]
        roomy = sorted(self.nodes, key=_cores, reverse=True)
        return Probe(pod, pending=True, nominated=name_of(self.pick(roomy + roomy[:3] * 2)))

    def covers(self, probe: Probe, outcome: Json) -> Iterator[str]:
        yield from super().covers(probe, outcome)
        if outcome.get("nominationHeld"):
            totals = {node: sum(plugins.values()) for node, plugins in outcome["scores"].items()}
            if totals and totals[outcome["node"]] < max(totals.values()):
                yield "the nominated node beats a better one"
        elif outcome.get("feasible"):
            yield "the nominated node is passed over"


class Skew(Preemption):
    """Preemption to cure skew, where evicting a pod that is already terminating lowers its domain's count.

    The last zone is closed and empty of matching pods, so it holds the floor at zero.
    """

    node_count = (5, 7)
    residents_per_node = (2, 5)
    terminating = 0.35
    probe_count = 30

    def node(self, index: int) -> Json:
        node = super().node(index)
        node["metadata"]["labels"][ZONE] = ZONES[index % 3]
        node["spec"] = {"taints": [{"key": "closed", "effect": "NoSchedule"}] if index % 3 == 2 else []}
        return node

    def resident(self, index: int, node: Json) -> Json:
        pod = super().resident(index, node)
        app = "other" if node["spec"]["taints"] else self.pick(APPS[:2])
        pod["metadata"].update(namespace="shop", labels={"app": app, "rev": self.pick("12")})
        pod["spec"] = {
            **plain_spec("10m"),
            "nodeName": name_of(node),
            "priorityClassName": self.pick(["low", "middle"]),
        }
        return pod

    def probe(self, name: str) -> Probe:
        labels = {"app": self.pick(APPS[:2]), "rev": self.pick("12")}
        selected = {key: labels[key] for key in self.pick([["app"], ["app"], ["app", "rev"]])}
        spec = {**plain_spec("10m"), "priorityClassName": self.pick(["middle", "high", "high"])}
        spec["topologySpreadConstraints"] = [hard_spread(selected, ZONE, self.pick([1, 1, 1, 2]))]
        return Probe(obj("Pod", name, "shop", labels, spec=spec))

    def covers(self, probe: Probe, outcome: Json) -> Iterator[str]:
        yield from super().covers(probe, outcome)
        if self.leaving & set(outcome.get("preemption", {}).get("victims", [])):
            yield "a terminating victim cures skew"
