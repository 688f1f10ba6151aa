"""`taskflow-lab export`."""

from __future__ import annotations

import os
import sys
from typing import Any

import click

from taskflow_lab.cli import common
from taskflow_lab.exceptions import DagFileError, LimitError, NotModelledError
from taskflow_lab.states import DagRunState

# These say that the file cannot be used. Any other crash in a DAG is a story worth exporting.
_UNUSABLE = (DagFileError, ImportError, LimitError, NotModelledError, SyntaxError)


@click.command("export")
@click.argument("file")
@click.option("-o", "--output", metavar="OUT.html", required=True, help="The file to write.")
@click.option("--run", is_flag=True, help="Also run the tasks, and include the run.")
@common.run_options
@common.supply_options
def command(file: str, output: str, run: bool, **options: Any) -> None:
    """Write the player for FILE as one offline HTML page. This executes the file."""
    from taskflow_lab.views.subjects import file_subjects
    from taskflow_lab.widgets.page import check_target, export_subjects

    if not run and any(options.values()):
        raise click.UsageError("--logical-date, --conf, --result and --fail describe a run. Add --run.")
    # The DAG file may change the working folder, and no task should run for an export that cannot be saved.
    target = os.path.join(os.getcwd(), output)
    try:
        check_target(output, [file])
    except OSError as error:
        common.refuse(str(error))
    parsed = common.parse(file)
    if parsed.failure and (not parsed.started or isinstance(parsed.error, _UNUSABLE)):
        common.refuse(common.failure_text(parsed))
    runs = common.RunOptions(**options).run_or_exit(parsed) if run else []
    subjects = file_subjects(parsed, runs)
    try:
        layout_problem = export_subjects(subjects, target)
    except OSError as error:
        common.refuse(str(error))

    if parsed.failure:
        common.echo(f"{common.failure_text(parsed)}\nThe player shows everything up to there.", err=True)
    elif not parsed.dags:
        common.echo(f"{file} makes no DAG.", err=True)
    if layout_problem:
        common.echo(layout_problem, err=True)
    common.echo(f"Wrote {output}. It embeds the source code and values, with secrets masked.")
    failed = [each.dag_id for each in runs if each.state is DagRunState.FAILED]
    serious = {(f.code, f.line) for subject in subjects for f in subject.findings if f.severity != "note"}
    if failed:
        common.echo(f"It shows a failed run of {', '.join(failed)}.")
    if serious:
        common.echo(f"It shows {len(serious)} {'finding' if len(serious) == 1 else 'findings'} to look at.")
    if common.was_interrupted(runs):
        sys.exit(common.INTERRUPTED)
    if parsed.failure or failed or serious:
        sys.exit(common.FOUND_A_PROBLEM)
