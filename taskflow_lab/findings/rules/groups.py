"""`>>` beside a call to a group function wires what the function returned, which may be a single task."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from taskflow_lab.findings.evidence import Evidence
from taskflow_lab.findings.finding import Finding, found, named
from taskflow_lab.trace.events import EdgeWired, GroupReturned

# These edges are about one task, wherever it is.
_MEANT_FOR_THE_TASK = ("argument", "expand", "with", "as_teardown")


def group_returns_task(evidence: Evidence) -> Iterator[Finding]:
    returned_by = defaultdict(list)
    for event in evidence.of(GroupReturned):
        for task_id in event.task_ids:
            returned_by[task_id].append(event)

    @cache
    def members(group_id: str) -> tuple[set[str], list[str], list[str]]:
        group = evidence.dag.task_group_dict[group_id]
        roots, leaves = ([task.task_id for task in ends] for ends in (group.roots, group.leaves))
        return {task.task_id for task in group}, roots, leaves

    reported: set[str] = set()
    for edge in evidence.of(EdgeWired) if returned_by else ():
        if edge.via in _MEANT_FOR_THE_TASK:
            continue
        for inner, outer, is_into in (
            (edge.downstream, edge.upstream, True),
            (edge.upstream, edge.downstream, False),
        ):
            for event in returned_by.get(inner, ()):
                inside, roots, leaves = members(event.group_id)
                if (
                    outer in inside
                    or inner not in inside
                    or event.group_id in reported
                    or _is_inside_call(edge, event, evidence)
                ):
                    continue
                if is_into and not (inner in roots and len(event.task_ids) > 1):
                    missed = [each for each in roots if not evidence.leads_to(outer, each)]
                    outcome = f"{named(missed)} may start before `{outer}` has finished"
                elif not is_into and inner not in leaves and len(event.task_ids) == 1:
                    missed = [each for each in leaves if not evidence.leads_to(each, outer)]
                    outcome = f"`{outer}` does not wait for {named(missed)}"
                else:
                    continue
                if missed:
                    reported.add(event.group_id)
                    yield found(
                        "group-returns-task",
                        edge.span,
                        f"A group function gives back what it returns, so this edge goes {'to' if is_into else 'from'} "
                        f"`{inner}` alone, and not the group `{event.group_id}`. {outcome}.",
                        "Return nothing from the function, and its call gives the whole group. If you need the "
                        "result too, use `with TaskGroup(...) as group:` and wire `group`.",
                        task_id=inner,
                        event=edge,
                    )


def _is_inside_call(edge: EdgeWired, returned: GroupReturned, evidence: Evidence) -> bool:
    """An edge that the group's function made itself was aimed at that very task."""
    return evidence.step[id(edge)] < evidence.step[id(returned)]
