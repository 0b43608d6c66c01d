"""Compares pods that are placed one after another.

The scheduler draws among equally good nodes, and a draw can change what fits later. So every real placement is
replayed, and an end result may differ only if the scheduler did draw and the whole replay agrees.
"""

from collections import Counter

from ..objects import Json, bound, key_of, listing, name_of
from . import checks
from .checks import Check, Findings, Note, fitting
from .stowage import Stowage


def replay(stowage: Stowage, steps: list[Json]) -> list[Check | Note]:
    """Asks about each pod with those before it on the nodes that the scheduler gave them."""
    earlier: list[Json] = []
    findings: list[Check | Note] = []
    for step in steps:
        pod, part = step["manifest"], name_of(step["manifest"])
        answer = stowage.workload(listing([*earlier, pod]))
        findings.append(Check("step-feasible", step["feasible"], fitting(answer, "now"), part))
        if not step["feasible"]:
            findings.append(Check("step-message", step["message"], answer.get("message"), part))
            continue
        totals = {row["name"]: row.get("score") or 0 for row in answer.get("nodes") or [] if row["fit"] == "now"}
        best = sorted(node for node, total in totals.items() if total == max(totals.values()))
        findings.append(Check("step-choice", step["node"], step["node"] if step["node"] in best else best, part))
        findings += checks.scores("step-scores", step, answer, part)
        earlier.append(bound(pod, step["node"]))
    return findings


def _end_result(aspect: str, want: object, got: object, steps: list[Json], replayed: list[Check | Note]) -> Findings:
    drew = any(len(checks.recorded_best(step)) > 1 for step in steps)
    if want == got:
        yield Note(f"{aspect} equal outright")
    elif drew and all(check.want == check.got for check in replayed if isinstance(check, Check)):
        yield Note(f"{aspect} equal by replay")
        yield Note(f"{aspect} differs after a draw: the scheduler had {want}, Stowage {got}", detail=True)
        got = want
    yield Check(aspect, want, got)


def series(stowage: Stowage, entry: Json) -> Findings:
    replayed = replay(stowage, entry["steps"])
    yield from replayed
    if "count" in entry:
        answer = stowage.workload(entry["manifest"], replicas="max")
        yield from _end_result("count", entry["count"], answer["replicas"]["now"], entry["steps"], replayed)


def drain(before: Stowage, after: Stowage, entry: Json) -> Findings:
    """`before` serves the whole cluster, and `after` the one with the nodes taken away and their pods gone."""
    steps = entry["steps"]
    replayed = replay(after, steps)
    yield from replayed
    displaced = before.what_if({"removeNodes": entry["removeNodes"]})["displaced"]
    yield Check("drain-lost", entry["lost"], sorted(displaced["lost"]))
    yield Check("drain-displaced", len(steps), displaced["placed"] + len(displaced["unplaced"]))
    owners = {key_of(step["manifest"]): step["manifest"]["metadata"]["ownerReferences"][0]["name"] for step in steps}
    want = Counter(owners[key_of(step["manifest"])] for step in steps if not step["feasible"])
    got = Counter(owners.get(each["pod"], each["pod"]) for each in displaced["unplaced"])
    yield from _end_result("drain-pending", dict(want), dict(got), steps, replayed)
