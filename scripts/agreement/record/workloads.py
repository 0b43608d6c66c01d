"""Records what kube-controller-manager makes of new and updated workloads."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator

from ..cases import Case, changes_between
from ..kube import Refused, collection
from ..objects import Json, name_of, obj
from ..plane import Plane, wait_for
from ..scenarios.workloads import Rollouts, Templates, Trial
from ..scheduler import Scheduler, running_scheduler
from .kubelet import Kubelet

CONTROLLERS = "deployment,replicaset,statefulset,daemonset,job,resourcequota"


@contextlib.contextmanager
def _controllers(plane: Plane) -> Iterator[Scheduler]:
    arguments = [
        f"--kubeconfig={plane.kubeconfig}",
        f"--controllers={CONTROLLERS}",
        "--leader-elect=false",
        "--secure-port=0",
        "--kube-api-qps=1000",
        "--kube-api-burst=1000",
    ]
    with plane.component("kube-controller-manager", *arguments), running_scheduler(plane, stepwise=False) as scheduler:
        # The quota controller is the last to be ready.
        canary = plane.api.create(obj("ResourceQuota", "canary", "default", spec={"hard": {"pods": "1"}}))
        wait_for("the controllers", lambda: plane.api.get(obj("ResourceQuota", "canary", "default"))["status"])
        plane.api.delete(canary)
        yield scheduler


@contextlib.contextmanager
def _namespace(plane: Plane, trial: Trial) -> Iterator[Kubelet]:
    kubelet = Kubelet(plane.api, name_of(trial.manifest))
    plane.load([obj("Namespace", kubelet.namespace), *trial.surroundings])
    wait_for("quota usage", lambda: all(quota["status"].get("used") for quota in kubelet.items("ResourceQuota")))
    yield kubelet
    kubelet.clear()


def _is_valid(plane: Plane, trial: Trial) -> bool:
    """Whether the API server would accept the pods of a random template."""
    spec = trial.manifest["spec"]
    template = spec.get("jobTemplate", {"spec": spec})["spec"]["template"]
    try:
        plane.api.call("POST", collection("Pod", "default") + "?dryRun=All", obj("Pod", "trial", spec=template["spec"]))
    except Refused:
        return False
    return True


def _expansion(plane: Plane, scheduler: Scheduler, trial: Trial, cluster: Json) -> Json:
    kind, name = trial.manifest["kind"], name_of(trial.manifest)
    with _namespace(plane, trial) as kubelet:
        changes = changes_between(cluster, plane.api.dump())
        made = plane.api.create(trial.manifest)
        if kind == "CronJob":
            plane.kubectl("create", "job", name, f"--from=cronjob/{name}", f"--namespace={name}")
        kubelet.settle()
        pods = kubelet.items("Pod")
        nodes = Counter(pod["spec"]["nodeName"] for pod in pods if "nodeName" in pod["spec"])
        # A StatefulSet may hold back its later pods while an earlier one is pending, and admission may refuse them all.
        wanted = made["spec"]["replicas"] if kind == "StatefulSet" else len(pods) or made["spec"].get("replicas", 0)
        entry = {"manifest": trial.manifest, "changes": changes, "wanted": wanted, "now": nodes.total()}
        if pods:
            entry["requests"] = scheduler.requests(pods[0])
        if kind == "DaemonSet":
            entry["placements"] = nodes
            trial.covers += _daemon_rules(cluster, nodes)
    return {**entry, "covers": trial.covers + ["some pods stay pending"] * (nodes.total() < wanted)}


def _daemon_rules(cluster: Json, hosts: Counter[str]) -> list[str]:
    nodes = [item for item in cluster["items"] if item["kind"] == "Node" and name_of(item) in hosts]
    taints = {taint["key"] for node in nodes for taint in node["spec"].get("taints", [])}
    return [f"a daemon runs despite {key}" for key in sorted(taints) if key.startswith("node.kubernetes.io/")]


def record_templates(plane: Plane, scenario: Templates) -> Case:
    plane.load(scenario.objects())
    entries = []
    with _controllers(plane) as scheduler:
        cluster = plane.api.dump()
        for index, kind in enumerate(scenario.kinds):
            while not _is_valid(plane, trial := scenario.trial(f"trial-{index:02}", kind)):
                pass
            entries.append(_expansion(plane, scheduler, trial, cluster))
    return Case(cluster, {"templates": entries})


def _is_rolled_out(plane: Plane, manifest: Json) -> bool:
    """The test of `kubectl rollout status`, with no old pod left over."""
    live = plane.api.get(manifest)
    status = live["status"]
    if manifest["kind"] == "DaemonSet":
        wanted, counts = status["desiredNumberScheduled"], ["updatedNumberScheduled", "numberAvailable"]
    else:
        wanted, counts = live["spec"]["replicas"], ["replicas", "updatedReplicas", "availableReplicas"]
    return (
        status.get("observedGeneration") == live["metadata"]["generation"]
        and all(status.get(count, 0) == wanted for count in counts)
        and len(plane.api.items("Pod", name_of(manifest))) == wanted
    )


def _rollout(plane: Plane, trial: Trial, cluster: Json) -> Json:
    kind = trial.manifest["kind"]
    with _namespace(plane, trial) as kubelet:
        plane.api.create(trial.manifest)
        kubelet.settle(lambda: _is_rolled_out(plane, trial.manifest))
        if not _is_rolled_out(plane, trial.manifest):
            states = [item["status"] for item in [plane.api.get(trial.manifest), *kubelet.items("Pod")]]
            raise RuntimeError(f"the first revision of {name_of(trial.manifest)} did not come up: {states}")
        time.sleep(0.1)  # for the quota's status
        changes, running = changes_between(cluster, plane.api.dump()), len(kubelet.items("Pod"))
        plane.api.replace(trial.update)
        kubelet.settle(lambda: _is_rolled_out(plane, trial.update))
        rollout = "completes" if _is_rolled_out(plane, trial.update) else "stalls"
        revised = len(kubelet.items("ReplicaSet" if kind == "Deployment" else "ControllerRevision")) > 1
    return {
        "manifest": trial.update,
        "changes": changes,
        "rollout": rollout,
        "replaces": running if revised else 0,
        "covers": [f"{'changed' if revised else 'unchanged'} {kind} {rollout}"],
    }


def record_rollouts(plane: Plane, scenario: Rollouts) -> Case:
    plane.load(scenario.objects())
    with _controllers(plane):
        cluster = plane.api.dump()
        trials = [scenario.trial(f"trial-{index:02}", kind) for index, kind in enumerate(scenario.kinds)]
        return Case(cluster, {"rollouts": [_rollout(plane, trial, cluster) for trial in trials]})
