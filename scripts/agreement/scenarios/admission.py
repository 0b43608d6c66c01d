"""Families for what the API server does to a pod before the scheduler sees it."""

from collections.abc import Iterator

from ..objects import Json, name_of, obj, plain_spec
from .core import Core, Probe

OUTAGES = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"]
HUGE = "hugepages-2Mi"


def quota(namespace: str, hard: Json, used: Json) -> Json:
    return obj("ResourceQuota", "budget", namespace, spec={"hard": hard}, status={"hard": hard, "used": used})


class Admission(Core):
    """LimitRange and ResourceQuota."""

    terminating = 0.0

    def policies(self) -> Iterator[Json]:
        limits = {
            "type": "Container",
            "default": {"cpu": "2", "memory": "4Gi"},
            "defaultRequest": {"cpu": "200m", "memory": "300Mi"},
            "max": {"cpu": "6"},
            "min": {"memory": "100Mi"},
        }
        yield obj("LimitRange", "defaults", "shop", spec={"limits": [limits]})
        hard = {"requests.cpu": "20", "requests.memory": "64Gi", "pods": "200"}
        yield quota("pay", hard, {"requests.cpu": "18500m", "requests.memory": "60Gi", "pods": "40"})

    def covers(self, probe: Probe, outcome: Json) -> Iterator[str]:
        for words, rule in ("quota", "refused by a quota"), ("usage per", "refused by a limit range"):
            if words in outcome.get("refused", ""):
                yield rule


class Defaults(Core):
    """Default tolerations, pod-level huge pages, overhead against a quota, and scheduling gates."""

    terminating = 0.0
    fussiness = 0.3

    def node(self, index: int) -> Json:
        node = super().node(index)
        if index < 2 or self.chance(0.2):
            node["spec"]["taints"].append({"key": OUTAGES[index % 2], "effect": "NoExecute"})
        if "allocatable" in node["status"]:
            size = self.pick(["128Mi", "256Mi", "512Mi", "1Gi"])
            node["status"]["capacity"][HUGE] = node["status"]["allocatable"][HUGE] = size
        return node

    def policies(self) -> Iterator[Json]:
        yield quota("pay", {"requests.cpu": "10", "limits.cpu": "20"}, {"requests.cpu": "9", "limits.cpu": "18"})

    def probe(self, name: str) -> Probe:
        pod = self.pod(name)
        pod["metadata"]["namespace"] = self.pick(["shop", "ml"])
        make = self.pick([self.tolerating] * 3 + [self.huge] * 3 + [self.with_overhead] * 2 + [self.gated])
        return make(pod)

    def tolerating(self, pod: Json) -> Probe:
        key = self.pick(OUTAGES)
        choices: list[list[Json]] = [
            [],
            # These two stand in the default's place without tolerating the taint.
            [{"key": key, "value": "other", "effect": "NoExecute"}],
            [{"key": key, "value": "other"}],
            [{"key": key, "operator": "Exists", "effect": "NoSchedule"}],
            [{"operator": "Exists", "effect": "NoSchedule"}],
        ]
        pod["spec"]["tolerations"] = self.pick(choices)
        return Probe(pod, aim="tolerations")

    def huge(self, pod: Json) -> Probe:
        spec = pod["spec"]
        for container in spec["containers"] + spec.get("initContainers", []):
            container["resources"] = {"limits": {"memory": "64Mi", HUGE: self.pick(["64Mi", "128Mi"])}}
            if self.chance(0.5):
                container["resources"]["requests"] = {"cpu": "50m"}
        choices: list[Json] = [
            {"requests": {"memory": "1Gi"}},
            {"requests": {"cpu": "700m"}},
            {"limits": {"cpu": "1", "memory": "1Gi"}},
            {"limits": {"cpu": "1"}},
            {"limits": {"memory": "1Gi", HUGE: self.pick(["128Mi", "512Mi"])}},
            {"requests": {"memory": "1Gi", HUGE: "512Mi"}},
        ]
        spec["resources"] = self.pick(choices)
        return Probe(pod, aim="" if HUGE in str(spec["resources"]) else "huge pages")

    def with_overhead(self, pod: Json) -> Probe:
        """The quota has 1 CPU of requests and 2 of limits left, and the overhead is 250m."""
        request, limit = self.pick([600, 750, 751, 1000]), self.pick([1000, 1750, 1800])
        spec = plain_spec(f"{request}m")
        spec["containers"][0]["resources"]["limits"] = {"cpu": f"{limit}m"}
        if self.chance(0.75):
            spec["runtimeClassName"] = "sandbox"
        return Probe(obj("Pod", name_of(pod), "pay", spec=spec), aim="overhead")

    def gated(self, pod: Json) -> Probe:
        pod["spec"]["schedulingGates"] = [{"name": "example.com/approval"}]
        return Probe(pod, pending=self.chance(0.3))

    def covers(self, probe: Probe, outcome: Json) -> Iterator[str]:
        if outcome.get("gated"):
            yield "scheduling gate"
        if probe.aim == "overhead" and "exceeded quota" in outcome.get("refused", ""):
            yield "overhead alone exceeds a quota"
        if probe.aim == "huge pages" and "refused" not in outcome:
            yield "pod-level huge pages defaulted"
        if probe.aim == "tolerations" and outcome.get("feasible"):
            tainted = {
                name_of(node)
                for node in self.nodes
                if any(taint["key"] in OUTAGES and taint["effect"] == "NoExecute" for taint in node["spec"]["taints"])
            }
            if tainted & set(outcome["feasible"]):
                yield "a default toleration opens a node"
            if "other" in str(probe.pod["spec"]["tolerations"]):
                yield "a default toleration is withheld"
