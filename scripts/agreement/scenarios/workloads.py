"""Families for the workload controllers. No result here depends on how the scheduler breaks a tie."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..objects import HOST, REQUIRED, ZONE, Json, apart, name_of, node_in, obj, plain_spec, workload
from .core import Core
from .parts import ZONES, Parts
from .storage import bound_pair, claim_spec, csi_node, delayed_class

CONDITIONS = ["disk-pressure", "memory-pressure", "pid-pressure", "network-unavailable", "unschedulable"]


@dataclass
class Trial:
    """A workload in a namespace of its own, which is named after it."""

    manifest: Json
    surroundings: list[Json] = field(default_factory=list)
    # For a rollout, what is applied once `manifest` is running.
    update: Json = field(default_factory=dict)
    covers: list[str] = field(default_factory=list)


class Templates(Core):
    """New workloads of each kind, as their controllers expand them."""

    node_count = (5, 10)
    terminating = 0.0
    kinds = ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob", "StatefulSet", "DaemonSet"] * 2

    def node(self, index: int) -> Json:
        node = super().node(index)
        if self.chance(0.35):
            condition = self.pick(CONDITIONS)
            node["spec"]["taints"].append({"key": f"node.kubernetes.io/{condition}", "effect": "NoSchedule"})
            if condition == "unschedulable":
                node["spec"]["unschedulable"] = True
        elif self.chance(0.2):
            node["spec"]["taints"].append({"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"})
        return node

    def foundations(self) -> Iterator[Json]:
        yield from super().foundations()
        yield delayed_class("late", zones=self.rng.sample(ZONES, 2))
        yield from (csi_node(node, self.pick([1, 2, 25])) for node in self.nodes)

    def template(self, labels: Json) -> Json:
        spec = self.base_spec(self.chance(0.6))
        if self.chance(0.3):
            spec["tolerations"] = self.tolerations()
        if self.chance(0.2):
            spec["nodeSelector"] = {"disk": "ssd"}
        if self.chance(0.25):
            spec["affinity"] = apart(labels)
        elif self.chance(0.3):
            spec["affinity"] = {"nodeAffinity": {REQUIRED: node_in(ZONE, *self.rng.sample(ZONES, 2))}}
        return spec

    def trial(self, name: str, kind: str) -> Trial:
        labels = {"app": name}
        spec, trial = self.template(labels), Trial({}, covers=[kind])
        if self.chance(0.3):
            item = {"type": "Container", "defaultRequest": {"cpu": "200m", "memory": "300Mi"}}
            trial.surroundings.append(obj("LimitRange", "defaults", name, spec={"limits": [item]}))
        fields: Json = {}
        if kind in ("Job", "CronJob"):
            spec["restartPolicy"] = "Never"
            fields = {key: self.pick([1, 2, 5, 12]) for key in ("parallelism", "completions") if self.chance(0.7)}
        elif kind == "DaemonSet":
            if self.chance(0.3) and "ports" not in str(spec):
                spec["hostNetwork"] = True
        elif self.chance(0.85):
            fields["replicas"] = self.pick([2, 3, 6, 14])
        if kind == "StatefulSet":
            fields.update(self.stateful(name, trial))
        trial.manifest = workload("Job" if kind == "CronJob" else kind, name, name, labels, spec, **fields)
        if kind == "CronJob":
            schedule = {"schedule": "0 3 * * *", "jobTemplate": {"spec": trial.manifest["spec"]}}
            trial.manifest = obj("CronJob", name, name, spec=schedule)
        return trial

    def stateful(self, name: str, trial: Trial) -> Json:
        fields: Json = {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim_spec("late")}]}
        if self.chance(0.5):
            trial.surroundings += bound_pair(f"data-{name}-0", name, claim_spec("late"), self.pick(ZONES))
            trial.covers.append("StatefulSet with an existing claim")
            fields["replicas"] = self.pick([2, 4])
        elif self.chance(0.7):
            fields["podManagementPolicy"] = "Parallel"
        else:
            fields["replicas"] = 3
        return fields


class Rollouts(Parts):
    """Running workloads applied again, changed or not, on five equal nodes of 4 CPUs.

    One limit binds in each trial: slots for pods of one size, one pod to a node, a quota, or none.
    """

    node_count = (5, 5)
    kinds = ["Deployment"] * 8 + ["StatefulSet"] * 2 + ["DaemonSet"] * 2

    def node(self, index: int) -> Json:
        name, size = f"node-{index:02}", {"cpu": "4", "memory": "16Gi", "pods": "110"}
        status = {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]}
        return obj("Node", name, labels={HOST: name, ZONE: ZONES[index % 3]}, spec={}, status=status)

    def objects(self) -> list[Json]:
        return self.nodes

    def as_typed(self, cpu: str) -> Json:
        """A pod spec that leaves out much that the API server fills in, and spells quantities its own way."""
        spec = plain_spec(cpu, self.pick(["0.5Gi", "1024Mi", "128e6"]))
        main = spec["containers"][0]
        in_container: Json = {
            "ports": [{"containerPort": 8080, "name": "http"}],
            "readinessProbe": {"httpGet": {"port": "http"}},
            "livenessProbe": {"tcpSocket": {"port": 8080}, "initialDelaySeconds": 0, "periodSeconds": 20},
            "startupProbe": {"grpc": {"port": 9090}},
            "lifecycle": {"preStop": {"httpGet": {"port": 8080}}},
            "env": [
                {"name": "MODE", "value": "live"},
                {"name": "EMPTY", "value": ""},
                {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
                {"name": "CPUS", "valueFrom": {"resourceFieldRef": {"resource": "requests.cpu"}}},
            ],
            "args": [],
        }
        in_pod: Json = {
            "volumes": [
                {"name": "config", "configMap": {"name": "config"}},
                {"name": "keys", "secret": {"secretName": "keys"}},
                {"name": "scratch", "emptyDir": {}},
                {"name": "logs", "hostPath": {"path": "/var/log"}},
                {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
            ],
            "initContainers": [
                {"name": "prepare", "image": "images.example/prepare", "resources": {"limits": {"cpu": 0.1}}}
            ],
            "serviceAccountName": "app",
            "tolerations": [{"key": "spot", "operator": "Exists"}],
            "nodeSelector": {},
            "hostNetwork": False,
        }
        main.update({key: value for key, value in in_container.items() if self.chance(0.6)})
        spec.update({key: value for key, value in in_pod.items() if self.chance(0.5)})
        if "volumes" in spec:
            spec["serviceAccountName"] = "app"  # a token needs one, and this API server assigns none
        return spec

    def strategy(self, kind: str) -> Json:
        if kind == "StatefulSet":
            return {"podManagementPolicy": self.pick(["OrderedReady", "Parallel"])}
        if kind == "DaemonSet":
            surge = {"updateStrategy": {"rollingUpdate": {"maxSurge": self.pick([1, "40%"]), "maxUnavailable": 0}}}
            return surge if self.chance(0.6) else {}
        if self.chance(0.25):
            return {"strategy": {"type": "Recreate"}} if self.chance(0.4) else {}
        bounds: list[tuple[int | str, int | str]] = [
            (1, 0),
            (1, 0),
            (2, 0),
            ("50%", 0),
            ("25%", "5%"),
            (0, 1),
            (0, "5%"),
            (2, 2),
        ]
        surge_by, unavailable = self.pick(bounds)
        return {"strategy": {"rollingUpdate": {"maxSurge": surge_by, "maxUnavailable": unavailable}}}

    def trial(self, name: str, kind: str) -> Trial:
        labels, limit = {"app": name}, self.pick(["slots", "slots", "apart", "port", "quota", "none"])
        if kind == "DaemonSet" and limit == "quota":
            limit = "slots"
        room = {"slots": 10, "apart": 5, "port": 5, "quota": 6, "none": 3}[limit]
        slot = "2500m" if kind == "DaemonSet" else "1.9"
        spec, trial = self.as_typed(slot if limit == "slots" else "0.5"), Trial({})
        if limit == "apart":
            spec["affinity"] = apart(labels)
        elif limit == "port":
            spec["containers"][0].setdefault("ports", []).append({"containerPort": 9100, "hostPort": 9100})
        elif limit == "quota":
            hard = self.pick([{"requests.cpu": "3"}, {"requests.cpu": "3", "pods": "6"}])
            trial.surroundings.append(obj("ResourceQuota", "budget", name, spec={"hard": hard}))
        fields = self.strategy(kind)
        if kind != "DaemonSet":
            fields["replicas"] = room - self.pick([0, 0, 0, 1, 2])
        trial.manifest = workload(kind, name, name, labels, spec, **fields)
        trial.update = copy.deepcopy(trial.manifest)
        self.edit(trial.update, may_resize=limit != "slots")
        if kind != "DaemonSet" and self.chance(0.3):
            trial.update["spec"]["replicas"] = max(1, fields["replicas"] + self.pick([-2, -1, 1, 2]))
        return trial

    def edit(self, manifest: Json, may_resize: bool) -> None:
        template = manifest["spec"]["template"]
        main = template["spec"]["containers"][0]
        change = self.pick(["nothing"] * 3 + ["image", "image", "env", "annotation", "probe", "resize", "too big"])
        if change == "env":
            main.setdefault("env", []).append({"name": "DEBUG", "value": "1"})
        elif change == "annotation":
            template["metadata"]["annotations"] = {"checksum/config": name_of(manifest)}
        elif change == "probe" and "livenessProbe" in main:
            del main["livenessProbe"]["periodSeconds"]
        elif change == "resize" and may_resize:
            main["resources"]["requests"]["cpu"] = self.pick(["250m", "750m"])
        elif change == "too big":
            main["resources"]["requests"]["cpu"] = "5"
        elif change != "nothing":
            main["image"] = "images.example/plain:v2"
