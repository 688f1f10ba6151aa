"""Running a DAG.

A DagRun holds one TaskInstance for each task and works in rounds. Each round plays the scheduler, which
finds the instances whose trigger rules are met, and then the worker, which executes them one by one.
For `load(transform(extract()))`:

    round 1   extract has no parents       executes, pushes 3
    round 2   transform's parent is done   pulls 3, executes, pushes 5
    round 3   load's parent is done        pulls 5, executes, pushes 50

Values never go from one task to the next directly. They go into the XComStore as text, and come out again.
To follow one value, read dag_run.py, task_instance.py, xcom_access.py and xcom_store.py, in that order.
"""
