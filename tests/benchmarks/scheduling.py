"""What a simulated day costs, against ten days and against one run on real Airflow.

    python tests/benchmarks/scheduling.py [--airflow PYTHON]

Every day is at */10 with 30-second parses. With --airflow, that interpreter's `dag.test()` is timed too.
"""

import argparse
import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from datetime import datetime, timedelta
from pathlib import Path

import taskflow_lab as lab
from taskflow_lab.examples import PkgTable, dag_file
from taskflow_lab.scheduler.parsing import Parser

START = datetime(2018, 1, 2)
PACE = {"parse_every": timedelta(seconds=30), "duration": timedelta(minutes=1)}
THREE_TASKS = """
import time
from airflow.sdk import dag, task

@dag
def etl():
    @task
    def extract(): return 3
    @task
    def transform(x): return x + 2
    @task
    def load(x): return x * 10
    load(transform(extract()))

built = etl()
if __name__ == "__main__":
    began = time.perf_counter()
    assert built.test().state == "success"
    print(time.perf_counter() - began)
"""


def five_packages_a_day(days):
    """The 2018 pattern, from its file."""
    table = PkgTable()
    sim = lab.Scheduler(
        dag_file("packages_2018"), START, airflow="1.10", variables={"pkg_db": table.path}, **PACE
    )
    for day in range(days):
        sim.at(START + timedelta(days=day, hours=9), lambda: table.add(5))
    sim.run_until(START + timedelta(days=days))
    assert len(table.ids("done")) == 5 * days
    return sim


def five_packages_in_every_run(days):
    table = PkgTable()
    table.add(5)

    @lab.dag(schedule="*/10 * * * *", start_date=START)
    def warehouse():
        latest_only = lab.LatestOnlyOperator(task_id="latest_only")
        for pkg_id in table.ids("ready"):
            latest_only >> lab.PythonOperator(task_id=f"pkg_{pkg_id}", python_callable=load, op_args=[pkg_id])

    sim = lab.Scheduler(warehouse, START, **PACE).run_until(START + timedelta(days=days))
    assert sum(len(run.get_task_instances(["success"])) for run in sim.runs) == 6 * 144 * days
    return sim


def load(pkg_id):
    return pkg_id


def seconds(simulate, days):
    gc.collect()
    began = time.process_time()
    simulate(days)
    return time.process_time() - began


def megabytes(simulate, days):
    gc.collect()
    tracemalloc.start()
    simulate(days)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def builds_in_a_day(simulate):
    """Idle parses of a repeatable build are reused, so this says how many were really executed."""
    real, calls = Parser.build, []
    Parser.build = lambda parser: calls.append(1) or real(parser)
    try:
        simulate(1)
    finally:
        Parser.build = real
    return len(calls)


def real_airflow(python):
    """Seconds for the whole process, and for the call alone, once the database exists."""
    with tempfile.TemporaryDirectory() as home:
        file = Path(home, "dags", "etl.py")
        file.parent.mkdir()
        file.write_text(THREE_TASKS)
        environment = os.environ | {"AIRFLOW_HOME": home, "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}
        options = {"env": environment, "check": True, "capture_output": True, "text": True}
        subprocess.run([python, "-m", "airflow", "db", "migrate"], **options)
        began = time.perf_counter()
        printed = subprocess.run([python, file], **options).stdout
        return time.perf_counter() - began, float(printed.split()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--airflow", metavar="PYTHON")
    parser.add_argument("--no-memory", action="store_true", help="leave out the slowest part")
    arguments = parser.parse_args()
    if arguments.airflow:
        process, call = real_airflow(arguments.airflow)
        print(f"real dag.test(), three tasks: {process:.2f} s as a process, {call:.2f} s for the call alone")
    met = []
    for simulate in five_packages_a_day, five_packages_in_every_run:
        print(f"{simulate.__name__.replace('_', ' ')} ({builds_in_a_day(simulate):,} builds executed a day)")
        one, ten = statistics.mean(seconds(simulate, 1) for _ in range(5)), seconds(simulate, 10)
        print(f"  time    one day {one:.2f} s, ten days {ten:.2f} s: {ten / one:.1f} times (at most 13)")
        met.append(ten <= 13 * one)
        if arguments.airflow:
            met.append(one < process / 5)
            print(f"          one day is {one / process:.2f} of real Airflow's process (under 0.20)")
        if not arguments.no_memory:
            one, ten = megabytes(simulate, 1), megabytes(simulate, 10)
            print(
                f"  memory  one day {one:.1f} MB, ten days {ten:.1f} MB: {ten / one:.1f} times (at most 13)"
            )
            met.append(ten <= 13 * one)
    return all(met)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
