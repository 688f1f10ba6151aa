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
from taskflow_lab.findings.finding import Findings
from taskflow_lab.trace.secrets import masker
from taskflow_lab.trace.values import shorten

_JSON_FIELDS = ("code", "severity", "line", "message", "fix", "lesson", "file", "dag_id", "task_id")
_WIDEST = 100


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
        _print(findings, several_dags=len(parsed.started) > 1)
        for each in runs:
            common.echo(f"The run of {each.dag_id} ended in state {each.state}.")
        if parsed.dags and not run:
            common.echo("No task was run. --run runs them, and may find more.")
    if common.was_interrupted(runs):
        sys.exit(common.INTERRUPTED)
    if any(each.severity != "note" for each in findings):
        sys.exit(common.FOUND_A_PROBLEM)


def _print(findings: Findings, several_dags: bool) -> None:
    width, mask = min(_WIDEST, max(40, shutil.get_terminal_size().columns)), masker()
    for each in findings:
        in_dag = f" in {each.dag_id}" if several_dags and each.dag_id else ""
        common.echo(f"{_place(each)}{each.severity}: {each.code}{in_dag}")
        if each.span:
            common.echo(
                f"    | {shorten(mask(each.span.source.lines[each.span.line - 1]).strip(), width - 6)}"
            )
        for text in each.message, f"Fix: {each.fix} (Lesson {each.lesson})":
            lines = textwrap.wrap(text, width - 4, break_long_words=False, break_on_hyphens=False)
            common.echo(textwrap.indent("\n".join(lines), "    "))
        common.echo()
    common.echo(f"{findings.summary}.")


def _place(finding: Finding) -> str:
    if not finding.file:
        return ""
    is_nearby = finding.file.startswith(os.getcwd() + os.sep)
    return f"{os.path.relpath(finding.file) if is_nearby else finding.file}:{finding.line}: "
