"""Records single pods, each tried alone on the same cluster."""

import time

from ..cases import Case
from ..kube import Refused
from ..objects import Json, key_of, name_of, renamed
from ..plane import Plane
from ..scenarios.core import Core, Probe
from ..scheduler import Scheduler, configuration, running_scheduler

# With no kubelet, a pod deleted with a grace period stays terminating.
GRACE = 86400


class Bench:
    """Tries pods on a cluster, and puts it back as it was after each."""

    def __init__(self, scheduler: Scheduler, residents: list[Json], leaving: set[str]) -> None:
        self.scheduler, self.api, self.leaving = scheduler, scheduler.api, leaving
        self.residents = {key_of(pod): pod for pod in residents}
        self.quotas = self.api.items("ResourceQuota")

    def submit(self, pod: Json) -> Json:
        try:
            made = self.api.create(pod)
        except Refused as refusal:
            if "exceeded quota" not in str(refusal):
                raise
            time.sleep(0.2)  # admission may not have seen the last refund yet
            made = self.api.create(pod)
        for quota in self.quotas:
            self.api.set_status(quota, quota["status"])
        return made

    def submit_nominated(self, pod: Json, node: str) -> Json:
        """A gate keeps the scheduler off the pod until its status is written."""
        self.submit({**pod, "spec": {**pod["spec"], "schedulingGates": [{"name": "example.com/hold"}]}})
        self.api.set_status(pod, {"nominatedNodeName": node, "conditions": None})
        return self.api.patch(pod, {"spec": {"schedulingGates": None}})

    def attempt(self, probe: Probe) -> Json:
        pod = probe.pod
        try:
            made = self.submit_nominated(pod, probe.nominated) if probe.nominated else self.submit(pod)
        except Refused as refusal:
            return {"refused": str(refusal)}
        if pod["spec"].get("schedulingGates"):
            self.scheduler.logged(pod, "Add event for unscheduled pod")
            outcome = {"gated": True, "message": made["status"]["conditions"][0]["message"]}
        else:
            outcome = self.scheduler.decision(pod)
        outcome["requests"] = self.scheduler.requests(pod)
        if probe.pending:
            outcome.update(pod=key_of(pod), changes={"put": [made]})
        self.scheduler.withdraw(pod, outcome)
        if "preemption" in outcome:
            self.restore(outcome["preemption"]["victims"])
        if probe.nominated and outcome["feasible"] == [probe.nominated] and not outcome["scores"]:
            # The scheduler looked no further. A twin with no nomination shows which other nodes fit.
            twin = self.attempt(Probe(renamed(pod, f"{name_of(pod)}-twin")))
            outcome.update(nominationHeld=True, feasible=twin["feasible"], scores=twin["scores"])
        return outcome

    def restore(self, victims: list[str]) -> None:
        time.sleep(0.05)  # a second attempt at the preemptor may still be under way
        for key in victims:
            self.api.delete(self.residents[key])
            self.api.create(self.residents[key])
            if key in self.leaving:
                self.api.delete(self.residents[key], GRACE)
        self.scheduler.catch_up()
        terminating = {key_of(pod) for pod in self.api.items("Pod") if "deletionTimestamp" in pod["metadata"]}
        if terminating != self.leaving:
            raise RuntimeError(f"pods were evicted that the log did not name: {sorted(terminating ^ self.leaving)}")

    def release(self) -> None:
        for key in self.leaving:
            self.api.delete(self.residents[key])
        self.scheduler.catch_up()

    def feasible(self, pod: Json) -> list[str]:
        twin = renamed(pod, f"{name_of(pod)}-again")
        twin["spec"].pop("priorityClassName", None)  # no filter reads it, and without it nothing is evicted
        return list(self.attempt(Probe(twin))["feasible"])


def record_probes(plane: Plane, scenario: Core) -> Case:
    residents = plane.load(scenario.objects())
    leaving = [pod for pod in residents if key_of(pod) in scenario.leaving]
    for pod in leaving:
        plane.api.delete(pod, GRACE)
    probes = [scenario.probe(f"probe-{index:03}") for index in range(scenario.probe_count)]
    plane.load(scenario.needs())
    profile = scenario.profile()
    with running_scheduler(plane, profile) as scheduler:
        cluster = plane.api.dump()
        scheduler.catch_up()
        expected: Json = {"nodes": scheduler.accounts()}
        bench = Bench(scheduler, residents, {key_of(pod) for pod in leaving})
        outcomes = [{"manifest": probe.pod, **bench.attempt(probe)} for probe in probes]
        if leaving:
            bench.release()
            for outcome in outcomes:
                if "feasible" in outcome:
                    outcome["feasibleAfterRelease"] = bench.feasible(outcome["manifest"])
    for probe, outcome in zip(probes, outcomes, strict=True):
        outcome["covers"] = list(scenario.covers(probe, outcome))
    if profile:
        expected["schedulerConfig"] = configuration(profile)
    return Case(cluster, {**expected, "probes": outcomes})
