"""`taskflow-lab check`."""

from __future__ import annotations

import os
import shutil
import sys
import textwrap
from typing import Any

import click

from taskflow_lab.cli import common
from taskflow_lab.findings import Finding, check
from taskflow_lab.findings.finding import Findings, named
from taskflow_lab.trace.secrets import masker
from taskflow_lab.trace.values import shorten

_JSON_FIELDS = ("code", "severity", "line", "message", "fix", "lesson", "file", "dag_id", "task_id")
_WIDEST = 110


@click.command("check")
@click.argument("file")
@click.option("--run", is_flag=True, help="Also run the tasks, which shows what reading them cannot.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print the findings as JSON, and nothing else on stdout."
)
@common.run_options
@common.supply_options
def command(file: str, run: bool, as_json: bool, **options: Any) -> None:
    """Explain the mistakes in FILE. This executes the file, and with --run also its tasks."""
    given = [f"--{name.replace('_', '-')}" for name, value in options.items() if value]
    if given and not run:
        raise click.UsageError(f"{given[0]} is about a run, so it needs --run.")
    parsed = common.parse(file)
    runs = common.RunOptions(**options).run_or_exit(parsed) if run and not parsed.failure else []
    findings = check([parsed, *runs])
    is_unusable = any(each.code == "cannot-load" for each in findings)
    if as_json:
        common.echo_json(
            {"findings": [{name: getattr(each, name) for name in _JSON_FIELDS} for each in findings]}
        )
    if is_unusable:
        common.refuse(common.failure_text(parsed))
    if not as_json:
        _print(findings)
        for each in runs:
            common.echo(f"The run of {each.dag_id} ended in state {each.state}.")
        if parsed.dags and not run:
            common.echo("No task was run. --run runs them, and may find more.")
    if common.was_interrupted(runs):
        sys.exit(common.INTERRUPTED)
    if any(each.severity != "note" for each in findings):
        sys.exit(common.FOUND_A_PROBLEM)


def _print(findings: Findings) -> None:
    """The notes come first and briefly, so that the mistakes are what is left on the screen."""
    # DAGs made in a loop share their lines, and so their mistakes.
    alike: dict[tuple[object, ...], list[Finding]] = {}
    for each in findings:
        alike.setdefault((each.code, each.severity, each.span, each.fix), []).append(each)
    notes: dict[str, list[Finding]] = {}
    for first, *_ in alike.values():
        if first.severity == "note":
            notes.setdefault(first.code, []).append(first)
    for same_code in notes.values():
        _print_notes(same_code)
    mask = masker()
    for first, *others in alike.values():
        if first.severity != "note":
            common.echo(f"{_place(first)}{first.severity}: {first.code}")
            if first.span:
                line = mask(first.span.source.lines[first.span.line - 1]).strip()
                common.echo(f"    | {shorten(line, _width() - 6)}")
            also_in = list(dict.fromkeys(each.dag_id or "" for each in others if each.dag_id != first.dag_id))
            _say(first.message + f" The same holds in {named(also_in)}." * bool(also_in))
            _say(f"Fix: {first.fix} (Lesson {first.lesson})")
            common.echo()
    common.echo(f"{findings.summary}.")


def _print_notes(notes: list[Finding]) -> None:
    common.echo(f"note: {notes[0].code}")
    share_a_fix = len({each.fix for each in notes}) == 1
    for each in notes:
        _say(f"{_place(each)}{each.message} {'' if share_a_fix else each.fix}", hanging="    ")
    if share_a_fix:
        _say(notes[0].fix)
    common.echo()


def _say(text: str, hanging: str = "") -> None:
    wrapper = textwrap.TextWrapper(_width(), break_long_words=False, break_on_hyphens=False)
    wrapper.initial_indent, wrapper.subsequent_indent = "    ", "    " + hanging
    common.echo(wrapper.fill(text))


def _width() -> int:
    return min(_WIDEST, max(40, shutil.get_terminal_size((_WIDEST, 24)).columns))


def _place(finding: Finding) -> str:
    if not finding.file:
        return ""
    is_nearby = finding.file.startswith(os.getcwd() + os.sep)
    return f"{os.path.relpath(finding.file) if is_nearby else finding.file}:{finding.line}: "
