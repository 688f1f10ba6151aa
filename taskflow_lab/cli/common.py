"""What the commands that take a DAG file share: their options, and how they speak to the terminal."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NoReturn

import click

from taskflow_lab.authoring.dag import DAG
from taskflow_lab.authoring.dates import parse_date
from taskflow_lab.authoring.variables import Variable
from taskflow_lab.exceptions import AirflowException, DagFileError, ParamValidationError, TaskNotFound
from taskflow_lab.loading import ParsedFile, parse_file
from taskflow_lab.runtime.dag_run import DagRun
from taskflow_lab.runtime.output import logs_to_stdout
from taskflow_lab.runtime.supply import check_names, task_id_in

FOUND_A_PROBLEM, UNUSABLE_INPUT, INTERRUPTED = 1, 2, 130
_SECONDS_BETWEEN_PROGRESS_LINES = 2
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def printable(text: str) -> str:
    """Control characters are spelled out, so that a value cannot move the cursor or recolour the screen."""
    return "".join(each if each.isprintable() or each in "\n\t" else repr(each)[1:-1] for each in text)


def echo(text: str = "", err: bool = False, end: str = "\n") -> None:
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(printable(text).encode(encoding, "backslashreplace").decode(encoding) + end, err=err, nl=False)


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=1, sort_keys=True))


def refuse(message: str) -> NoReturn:
    echo(message, err=True)
    sys.exit(UNUSABLE_INPUT)


@contextmanager
def stdout_kept_clean() -> Iterator[None]:
    """What the DAG file prints goes to stderr, also when a child process of it prints."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def failure_text(parsed: ParsedFile) -> str:
    """One short message, with the file and line."""
    failure = parsed.failure
    assert failure
    if isinstance(parsed.error, DagFileError):
        return failure.message
    filename = failure.span.source.filename if failure.span else parsed.filename
    place = os.path.relpath(filename) if filename.startswith(os.getcwd() + os.sep) else filename
    if not failure.span:
        return f"{place}: {failure.error_type}: {failure.message}"
    line = failure.span.source.lines[failure.span.line - 1].strip()[:200]
    return f"{place}, line {failure.span.line}: {failure.error_type}: {failure.message}\n    {line}"


def parse(path: str) -> ParsedFile:
    with stdout_kept_clean():
        return parse_file(path)


def load_or_exit(path: str) -> ParsedFile:
    parsed = parse(path)
    if parsed.failure:
        refuse(failure_text(parsed))
    return parsed


@dataclass
class RunOptions:
    """The values of `run_options` and `supply_options`: `RunOptions(**options)`."""

    logical_date: datetime | None = None
    conf: dict[str, Any] | None = None
    result: dict[str, Any] = field(default_factory=dict)
    fail: Sequence[str] = ()

    def create_runs(self, dags: Sequence[DAG]) -> list[DagRun]:
        """Raises TaskNotFound or ParamValidationError if the options do not fit these DAGs."""
        supply = self.result | {
            name: AirflowException("This failure was supplied by --fail.") for name in self.fail
        }
        for name in supply:
            if dags and not any(dag.has_task(task_id_in(name)) for dag in dags):
                check_names(dags[0], {name: None})
        return [
            DagRun(
                dag,
                logical_date=self.logical_date,
                conf=self.conf,
                supply={name: value for name, value in supply.items() if dag.has_task(task_id_in(name))},
            )
            for dag in dags
        ]

    def run_or_exit(self, parsed: ParsedFile) -> list[DagRun]:
        try:
            runs = self.create_runs(list(parsed.dags.values()))
        except (TaskNotFound, ParamValidationError) as error:
            refuse(str(error))
        return run_all(runs)


def run_all(runs: list[DagRun]) -> list[DagRun]:
    """Run them in turn, with progress on stderr if it takes long. After Ctrl-C, give those that began."""
    spoke_at = time.monotonic()
    with stdout_kept_clean(), logs_to_stdout():
        for number, run in enumerate(runs, start=1):
            try:
                while run.step():
                    if time.monotonic() - spoke_at > _SECONDS_BETWEEN_PROGRESS_LINES and not run.is_finished:
                        spoke_at, finished = (
                            time.monotonic(),
                            [ti.is_finished for ti in run.get_task_instances()],
                        )
                        echo(f"{run.dag_id}: {sum(finished):,} of {len(finished):,} tasks finished", err=True)
            except KeyboardInterrupt:
                echo(f"Interrupted during {run.dag_id}.", err=True)
                return runs[:number]
    return runs


def was_interrupted(runs: Sequence[DagRun]) -> bool:
    return any(run.dag.interrupted_run is run or not run.is_finished for run in runs)


def _read_date(ctx: click.Context, param: click.Parameter, text: str | None) -> datetime | None:
    try:
        return None if text is None else parse_date(text)
    except ValueError:
        raise click.BadParameter(
            f"{text!r} is not an ISO date, such as 2024-01-31 or 2024-01-31T06:00Z"
        ) from None


def _read_conf(ctx: click.Context, param: click.Parameter, text: str | None) -> dict[str, Any] | None:
    try:
        conf = None if text is None else json.loads(text)
    except ValueError as error:
        raise click.BadParameter(f"this is not JSON: {error}") from None
    if text is not None and not isinstance(conf, dict):
        raise click.BadParameter('it must be a JSON object, such as {"name": "value"}')
    return conf


def _pairs(param: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    for text in texts:
        if "=" not in text[1:]:
            raise click.BadParameter(f"{text!r} is not of the form {param.metavar}")
    return dict(text.split("=", 1) for text in texts)


def _set_variables(ctx: click.Context, param: click.Parameter, texts: Sequence[str]) -> None:
    for key, value in _pairs(param, texts).items():
        Variable.set(key, value)


def _read_results(ctx: click.Context, param: click.Parameter, texts: Sequence[str]) -> dict[str, Any]:
    results = {}
    for name, text in _pairs(param, texts).items():
        try:
            results[name] = json.loads(text)
        except ValueError:
            raise click.BadParameter(f"the result of {name} is not JSON. Text needs double quotes") from None
    return results


def _all_of(*options: Decorator) -> Decorator:
    def add(function: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            function = option(function)
        return function

    return add


run_options = _all_of(
    click.option(
        "--logical-date", metavar="ISO", callback=_read_date, help="The run's date. Default: 2024-01-01."
    ),
    click.option(
        "--conf", metavar="JSON", callback=_read_conf, help="The run's conf, which overrides params."
    ),
    click.option(
        "--var",
        metavar="KEY=VALUE",
        multiple=True,
        callback=_set_variables,
        expose_value=False,
        help="Set a Variable.",
    ),
)
supply_options = _all_of(
    click.option(
        "--result",
        metavar="TASK=JSON",
        multiple=True,
        callback=_read_results,
        help="Use this in place of running TASK.",
    ),
    click.option("--fail", metavar="TASK", multiple=True, help="Let TASK fail in place of running it."),
)
