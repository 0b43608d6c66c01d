"""Families for claims, volumes and disks."""

from collections.abc import Iterator

from ..objects import HOST, ZONE, Json, name_of, node_in, obj
from .core import Core, Probe
from .parts import ZONES

DRIVER = "disk.csi.example"
METERED = "local.csi.example"
BIND_COMPLETED = {"pv.kubernetes.io/bind-completed": "yes"}


def claim_spec(storage_class: str, size: str = "10Gi", mode: str = "ReadWriteOnce") -> Json:
    return {"accessModes": [mode], "storageClassName": storage_class, "resources": {"requests": {"storage": size}}}


def volume_for(claim: Json, zone: str | None = None) -> Json:
    namespace, spec = claim["metadata"]["namespace"], claim["spec"]
    name = f"{namespace}-{name_of(claim)}"
    volume = {
        "capacity": spec["resources"]["requests"],
        "accessModes": spec["accessModes"],
        "storageClassName": spec["storageClassName"],
        "csi": {"driver": DRIVER, "volumeHandle": name},
        "claimRef": {"namespace": namespace, "name": name_of(claim)},
    }
    if zone:
        volume["nodeAffinity"] = {"required": node_in(ZONE, zone)}
    return obj("PersistentVolume", name, spec=volume, status={"phase": "Bound"})


def bound_pair(name: str, namespace: str, spec: Json, zone: str | None = None) -> tuple[Json, Json]:
    """A volume, and the claim that is bound to it."""
    claim = obj("PersistentVolumeClaim", name, namespace, spec=spec, status={"phase": "Bound"})
    volume = volume_for(claim, zone)
    claim["spec"] = {**spec, "volumeName": name_of(volume)}
    claim["metadata"]["annotations"] = BIND_COMPLETED
    return volume, claim


def delayed_class(name: str, driver: str = DRIVER, zones: list[str] | None = None) -> Json:
    made = obj("StorageClass", name, provisioner=driver, volumeBindingMode="WaitForFirstConsumer")
    if zones:
        made["allowedTopologies"] = [{"matchLabelExpressions": [{"key": ZONE, "values": zones}]}]
    return made


def csi_node(node: Json, limit: int) -> Json:
    driver = {"name": DRIVER, "nodeID": name_of(node), "allocatable": {"count": limit}}
    return obj("CSINode", name_of(node), spec={"drivers": [driver]})


def mounts(*claims: str) -> list[Json]:
    return [{"name": f"v{i}", "persistentVolumeClaim": {"claimName": name}} for i, name in enumerate(claims)]


class Volumes(Core):
    """Bound, delayed and missing claims, zones and attach limits."""

    terminating = 0.0
    fussiness = 0.4

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.claims = [f"data-{index}" for index in range(14)]
        self.limits = {name_of(node): self.pick([1, 2, 25]) for node in self.nodes}
        self.fresh: list[Json] = []

    def foundations(self) -> Iterator[Json]:
        yield from super().foundations()
        yield delayed_class("late", zones=self.rng.sample(ZONES, 2))
        yield obj("StorageClass", "early", provisioner=DRIVER, volumeBindingMode="Immediate")
        yield from (csi_node(node, self.limits[name_of(node)]) for node in self.nodes)
        for name in self.claims:
            spec = claim_spec("early", mode=self.pick(["ReadWriteOnce"] * 4 + ["ReadWriteOncePod"]))
            volume, claim = bound_pair(name, "shop", spec, self.pick(ZONES) if self.chance(0.6) else None)
            if "nodeAffinity" not in volume["spec"] and self.chance(0.5):
                volume["metadata"]["labels"] = {ZONE: self.pick(ZONES)}
            yield from (volume, claim)
        yield obj("PersistentVolumeClaim", "unbound", "shop", spec=claim_spec("early"))

    def resident(self, index: int, node: Json) -> Json:
        pod = super().resident(index, node)
        if self.chance(0.25):
            pod["metadata"]["namespace"] = "shop"
            pod["spec"]["volumes"] = mounts(self.pick(self.claims[:8]))
        return pod

    def fresh_claim(self, spec: Json) -> str:
        """A claim for one probe alone: the scheduler pins it to the node that it chooses."""
        self.fresh.append(obj("PersistentVolumeClaim", f"fresh-{len(self.fresh)}", "shop", spec=spec))
        return name_of(self.fresh[-1])

    def needs(self) -> list[Json]:
        return self.fresh

    def pod(self, name: str) -> Json:
        pod = super().pod(name)
        pod["metadata"]["namespace"] = "shop"
        return pod

    def probe(self, name: str) -> Probe:
        pod = self.pod(name)
        chosen = self.rng.sample(self.claims + ["unbound", "missing"] + ["late"] * 4, self.pick([1, 1, 2]))
        pod["spec"]["volumes"] = mounts(*(self.fresh_claim(claim_spec(c)) if c == "late" else c for c in chosen))
        return Probe(pod)

    def covers(self, probe: Probe, outcome: Json) -> Iterator[str]:
        for words, rule in {
            "max volume count": "attach limit",
            "no available disk": "inline disk clash",
            "enough free storage": "storage capacity",
            "ephemeral volume controller": "PreFilter: ephemeral claim not made yet",
            'persistentvolume "shop-dangling" not found': "PreFilter: volume not found",
            "bound to non-existent persistentvolume": "PreFilter: lost claim",
            "ReadWriteOncePod": "ReadWriteOncePod in use",
        }.items():
            if words in outcome.get("message", ""):
                yield rule


class Disks(Volumes):
    """Inline disks, storage capacity, volume attachments, and claims that PreFilter turns away."""

    node_count = (4, 9)
    fussiness = 0.15

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.attached = self.rng.sample(sorted(self.limits), 3)
        self.limits.update({node: self.pick([1, 2]) for node in self.attached})
        self.disks: list[tuple[str, Json]] = []

    def foundations(self) -> Iterator[Json]:
        yield from super().foundations()
        yield obj("CSIDriver", DRIVER, spec={"storageCapacity": False})
        yield obj("CSIDriver", METERED, spec={"storageCapacity": True})
        yield from (delayed_class(name, METERED) for name in ("by-node", "by-zone", "unreported"))
        yield self.capacity("ignored", "late", {})
        yield obj("CSIStorageCapacity", "unreachable", "ml", storageClassName="by-zone", capacity="1Ti")
        for node in self.limits:
            if self.chance(0.8):
                yield self.capacity(node, "by-node", {"matchLabels": {HOST: node}})
        for index in range(4):
            yield self.capacity(f"pool-{index}", "by-zone", {"matchLabels": {ZONE: self.pick(ZONES)}})
        # No resident uses these volumes, so only the attachments count them.
        spare = iter(self.claims[8:])
        for node in self.attached:
            for _ in range(self.limits[node]):
                source = {"persistentVolumeName": f"shop-{next(spare)}"}
                spec = {"attacher": DRIVER, "nodeName": node, "source": source}
                yield obj("VolumeAttachment", source["persistentVolumeName"], spec=spec)
        yield bound_pair("dangling", "shop", claim_spec("early"))[1]
        yield {**bound_pair("lost", "shop", claim_spec("early"))[1], "status": {"phase": "Lost"}}

    def capacity(self, name: str, storage_class: str, topology: Json) -> Json:
        made = obj("CSIStorageCapacity", name, "ml", storageClassName=storage_class, nodeTopology=topology)
        if self.chance(0.9):
            made["capacity"] = self.pick(["5Gi", "20Gi", "50Gi", "100Gi"])
        if self.chance(0.3):
            made["maximumVolumeSize"] = self.pick(["10Gi", "60Gi"])
        return made

    def disk(self) -> Json:
        name, read_only = self.pick(["one", "two"]), self.chance(0.5)
        monitors = self.rng.sample(
            ["mon-a.example:6789", "mon-b.example:6789", "mon-c.example:6789"], self.pick([1, 2])
        )
        sources: dict[str, Json] = {
            "gcePersistentDisk": {"pdName": name},
            "awsElasticBlockStore": {"volumeID": name},
            "iscsi": {
                "targetPortal": "san.example:3260",
                "iqn": f"iqn.2001-04.com.example:{name}",
                "lun": self.pick([0, 1]),
            },
            "rbd": {"monitors": monitors, "image": name, **self.pick([{}, {"pool": "rbd"}, {"pool": "fast"}])},
        }
        kind = self.pick(sources)
        return {"name": "disk", kind: {**sources[kind], "readOnly": read_only}}

    def resident(self, index: int, node: Json) -> Json:
        pod = super().resident(index, node)
        if self.chance(0.6):
            pod["spec"].setdefault("volumes", []).append(self.disk())
            self.disks.append((name_of(node), pod["spec"]["volumes"][-1]))
        return pod

    def probe(self, name: str) -> Probe:
        pod, aim = self.pod(name), self.pick(["disk"] * 3 + ["capacity"] * 3 + ["attachment"] * 2 + ["rejection"])
        spec, node = pod["spec"], self.pick(self.limits)
        if aim == "disk":
            node, disk = self.pick(self.disks) if self.disks and self.chance(0.6) else (node, self.disk())
            spec["volumes"] = [disk]
        elif aim == "capacity":
            classes = self.rng.sample(["by-node", "by-zone"] * 3 + ["unreported", "late"], self.pick([1, 1, 2]))
            sizes = ["5Gi", "10Gi", "20Gi", "55Gi", "200Gi"]
            spec["volumes"] = mounts(*(self.fresh_claim(claim_spec(each, self.pick(sizes))) for each in classes))
        elif aim == "attachment":
            node = self.pick(self.attached)
            spec["volumes"] = mounts(self.pick(self.claims[6:]))
        elif self.chance(0.4):
            # As a manifest it would be given its claim. Only a pending pod can be waiting for one.
            spec["volumes"] = [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim_spec("late")}}}]
            return Probe(pod, pending=True)
        else:
            spec["volumes"] = mounts(*self.rng.sample(["dangling", "dangling", "lost", "data-9"], self.pick([1, 2])))
        if self.chance(0.5):
            spec["nodeSelector"] = {HOST: node}
        return Probe(pod, aim=aim)

    def covers(self, probe: Probe, outcome: Json) -> Iterator[str]:
        yield from super().covers(probe, outcome)
        pinned = probe.pod["spec"].get("nodeSelector", {}).get(HOST)
        if pinned in self.attached and "max volume count" in outcome.get("message", ""):
            yield "attachments fill the attach limit"
