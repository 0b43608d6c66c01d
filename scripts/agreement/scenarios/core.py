"""The general cluster and probe pod, which the other families vary."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..objects import PREFERRED, REQUIRED, Json, key_of, obj
from .parts import APPS, SPACES, Parts

PRIORITIES = {"low": 10, "middle": 500, "high": 9000}


@dataclass
class Probe:
    pod: Json
    # Asked about as a pending pod of the cluster, not as a manifest.
    pending: bool = False
    nominated: str | None = None
    # The rule that the pod was made to exercise.
    aim: str = ""


class Core(Parts):
    """Resources, taints, ports, affinity, spread, every score, and terminating pods."""

    probe_count = 70
    residents_per_node = (0, 8)
    big_residents = 0.1
    resizing = 0.08
    terminating = 0.15
    # Scales the chance of each placement constraint on a probe.
    fussiness = 1.0

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        # The keys of the residents that are to be terminating.
        self.leaving: set[str] = set()

    def profile(self) -> Json | None:
        """The scheduler's profile, if not the default."""
        return None

    def foundations(self) -> Iterator[Json]:
        """What has to exist before the resident pods."""
        for name, org in SPACES.items():
            yield obj("Namespace", name, labels={"org": org})
        for name, value in PRIORITIES.items():
            yield obj("PriorityClass", name, value=value)
        yield obj("PriorityClass", "polite", value=8000, preemptionPolicy="Never")
        scheduling = {
            "nodeSelector": {"kubernetes.io/arch": "amd64"},
            "tolerations": [{"key": "aging", "operator": "Exists"}],
        }
        overhead = {"podFixed": {"cpu": "250m", "memory": "120Mi"}}
        yield obj("RuntimeClass", "sandbox", handler="kata", overhead=overhead, scheduling=scheduling)
        yield obj("Service", "web", "shop", spec={"selector": {"app": "web"}, "ports": [{"port": 80}]})
        yield from self.nodes

    def policies(self) -> Iterator[Json]:
        """What comes after the residents, so that it does not apply to them."""
        yield from ()

    def objects(self) -> Iterator[Json]:
        yield from self.foundations()
        hosts = [node for node in self.nodes for _ in range(self.rng.randint(*self.residents_per_node))]
        # Each resident has a start time of its own, which leaves preemption no tie to break.
        for index, node in enumerate(self.rng.sample(hosts, len(hosts))):
            pod = self.resident(index, node)
            if pod["status"]["phase"] == "Running" and self.chance(self.terminating):
                self.terminate(pod)
            yield pod
        yield from self.policies()

    def terminate(self, pod: Json) -> None:
        self.leaving.add(key_of(pod))

    def resident(self, index: int, node: Json) -> Json:
        spec = {**self.base_spec(self.chance(self.big_residents)), "nodeName": node["metadata"]["name"]}
        if affinity := self.pod_affinity(0.03):
            spec["affinity"] = affinity
        phase = self.pick(["Running"] * 12 + ["Pending", "Succeeded", "Failed"])
        status: Json = {"phase": phase, "startTime": f"2026-01-01T{index // 60:02}:{index % 60:02}:00Z"}
        if self.chance(self.resizing) and phase == "Running" and "resources" not in spec:
            status.update(self.resize(spec["containers"][0]))
        return obj("Pod", f"pod-{index:03}", self.pick(SPACES), self.labels(), spec=spec, status=status)

    def resize(self, container: Json) -> Json:
        actual = {"cpu": self.pick(["20m", "900m"]), "memory": self.pick(["32Mi", "900Mi"])}
        state = {
            "name": container["name"],
            "image": container["image"],
            "imageID": "",
            "ready": True,
            "restartCount": 0,
        }
        return {
            "containerStatuses": [{**state, "allocatedResources": actual, "resources": {"requests": actual}}],
            "conditions": [
                {"type": "PodResizePending", "status": "True", "reason": self.pick(["Deferred", "Infeasible"])}
            ],
        }

    def pod(self, name: str) -> Json:
        labels, spec, p = self.labels(), self.base_spec(self.chance(0.4)), self.fussiness
        affinity = self.pod_affinity(0.14 * p)
        if self.chance(0.3 * p):
            terms = [self.node_term() for _ in range(self.pick([1, 2]))]
            affinity.setdefault("nodeAffinity", {})[REQUIRED] = {"nodeSelectorTerms": terms}
        if self.chance(0.4 * p):
            affinity.setdefault("nodeAffinity", {})[PREFERRED] = self.node_preferences()
        if affinity:
            spec["affinity"] = affinity
        if self.chance(0.15 * p):
            spec["nodeSelector"] = {"disk": self.pick(["ssd", "ssd", "hdd", "nvme"])}
        if self.chance(0.4):
            spec["tolerations"] = self.tolerations()
        if self.chance(0.35 * p):
            spec["topologySpreadConstraints"] = self.spread(self.pick([labels["app"]] * 3 + APPS[:1]))
        return obj("Pod", name, self.pick(SPACES), labels, spec=spec)

    def node_preferences(self) -> list[Json]:
        return [
            {"weight": self.rng.randint(1, 100), "preference": self.node_term()} for _ in range(self.pick([1, 2, 3]))
        ]

    def probe(self, name: str) -> Probe:
        return Probe(self.pod(name))

    def needs(self) -> list[Json]:
        """Objects that the probes made so far rely on."""
        return []

    def covers(self, probe: Probe, outcome: Json) -> Iterator[str]:
        """The rules that the recorded outcome shows to have been at work."""
        if set(outcome.get("feasibleAfterRelease", [])) - set(outcome.get("feasible", [])):
            yield "a node fits only after release"
