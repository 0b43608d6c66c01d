"""Families for scheduler profiles and for the rarer rules of placement."""

from collections.abc import Iterator

from ..objects import HOST, PREFERRED, REQUIRED, ZONE, Json, controlled_by, name_of, obj, plain_spec, workload
from .core import Core, Probe
from .parts import APPS, SPACES

STRATEGIES = ["MostAllocated", "RequestedToCapacityRatio", "LeastAllocated"]
SCORERS = [
    "TaintToleration",
    "NodeAffinity",
    "NodeResourcesFit",
    "PodTopologySpread",
    "InterPodAffinity",
    "NodeResourcesBalancedAllocation",
    "ImageLocality",
]


class Profiles(Core):
    """Scoring strategies, plugin weights and added affinity. Any six seeds in a row have each pairing."""

    terminating = 0.0
    fussiness = 0.6
    probe_count = 50

    @property
    def strategy(self) -> str:
        return STRATEGIES[self.seed % 3]

    @property
    def adds_affinity(self) -> bool:
        return self.seed % 2 == 0

    def profile(self) -> Json:
        names = ["cpu", "memory", *self.rng.sample(["nvidia.com/gpu", "ephemeral-storage"], self.pick([0, 1, 2]))]
        strategy: Json = {
            "type": self.strategy,
            "resources": [{"name": n, "weight": self.rng.randint(1, 5)} for n in names],
        }
        if self.strategy == "RequestedToCapacityRatio":
            points = sorted(self.rng.sample(range(0, 101, 5), self.pick([2, 3, 4])))
            scores = self.rng.sample(range(11), len(points))
            shape = [{"utilization": point, "score": score} for point, score in zip(points, scores, strict=True)]
            strategy["requestedToCapacityRatio"] = {"shape": shape}
        arguments: Json = {"NodeResourcesFit": {"scoringStrategy": strategy}}
        if self.chance(0.5):
            arguments["NodeResourcesBalancedAllocation"] = {"resources": [{"name": n, "weight": 1} for n in names]}
        if self.chance(0.5):
            arguments["InterPodAffinity"] = {"hardPodAffinityWeight": self.pick([0, 5, 100])}
        if self.adds_affinity:
            rule = {"key": "generation", "operator": "Gt", "values": [self.pick("456")]}
            added = {
                REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [rule]}]},
                PREFERRED: self.node_preferences(),
            }
            arguments["NodeAffinity"] = {"addedAffinity": added}
        dropped, *reweighted = self.rng.sample(SCORERS, 4)
        weights = [{"name": name, "weight": self.rng.randint(1, 9)} for name in reweighted]
        plugins: Json = {self.pick(["score", "multiPoint"]): {"enabled": weights}}
        if dropped != "NodeResourcesFit" and self.chance(0.4):
            plugins.setdefault("score", {})["disabled"] = [{"name": dropped}]
        return {"plugins": plugins, "pluginConfig": [{"name": name, "args": args} for name, args in arguments.items()]}

    def covers(self, probe: Probe, outcome: Json) -> Iterator[str]:
        if outcome.get("scores"):
            yield f"scored by {self.strategy} and changed weights"
            if self.adds_affinity:
                yield "added affinity scores"
        if "scheduler-enforced" in outcome.get("message", ""):
            yield "added affinity in the message"


class Placement(Core):
    """The first-pod exception, default spreading by controller, and terms that name nodes."""

    terminating = 0.05
    fussiness = 0.3

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.owners = [
            workload(kind, f"{app}-{index}", space, labels, plain_spec("100m"))
            for index, kind in enumerate(["ReplicaSet", "StatefulSet", "ReplicationController"])
            for space in SPACES
            for app in self.rng.sample(APPS, 2)
            for labels in [{"app": app, **self.pick([{}, {"rev": "1"}])}]
        ]

    def foundations(self) -> Iterator[Json]:
        yield from super().foundations()
        yield obj("Service", "first", "pay", spec={"selector": {"rev": "1"}, "ports": [{"port": 80}]})
        yield from self.owners

    def probe(self, name: str) -> Probe:
        return self.pick([self.owned] * 3 + [self.first_of_its_kind] * 2 + [self.naming_nodes])(self.pod(name))

    def owned(self, pod: Json) -> Probe:
        owner = self.pick(self.owners)
        pod["metadata"].update(namespace=owner["metadata"]["namespace"], ownerReferences=controlled_by(owner))
        pod["metadata"]["labels"].update(owner["spec"]["template"]["metadata"]["labels"])
        return Probe(pod, aim="" if "topologySpreadConstraints" in pod["spec"] else owner["kind"])

    def first_of_its_kind(self, pod: Json) -> Probe:
        pod["metadata"]["labels"]["app"] = "new"
        wanted = [{"app": "new"}]
        if self.chance(0.5):
            wanted.append(self.pick([{"rev": "1"}, {"app": "new"}, {"app": "web"}]))
        terms: list[Json] = [
            {"labelSelector": {"matchLabels": each}, "topologyKey": self.pick([HOST, ZONE, "disk"])} for each in wanted
        ]
        if self.chance(0.15):
            terms[0]["namespaces"] = self.rng.sample(list(SPACES), 1)
        pod["spec"].setdefault("affinity", {})["podAffinity"] = {REQUIRED: terms}
        return Probe(pod, aim="first")

    def naming_nodes(self, pod: Json) -> Probe:
        def term() -> Json:
            names = [name_of(node) for node in self.rng.sample(self.nodes, self.pick([1, 2, 2]))]
            return {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]} for name in names]}

        terms = [term() for _ in range(self.pick([1, 2]))]
        pod["spec"].setdefault("affinity", {})["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}
        return Probe(pod)

    def covers(self, probe: Probe, outcome: Json) -> Iterator[str]:
        if "terms conflict" in outcome.get("message", ""):
            yield "PreFilter: terms conflict"
        spread = {plugins.get("PodTopologySpread") for plugins in outcome.get("scores", {}).values()}
        if probe.aim == "first":
            if outcome.get("feasible"):
                yield "first-pod exception"
        elif probe.aim and len(spread) > 1:
            yield f"default spreading by {probe.aim}"
