"""@setup and @teardown with blocks, mapping, several setups and tasks after a teardown."""

from airflow.sdk import DAG, setup, task, teardown


@setup
def up(ok=True):
    assert ok
    return "made"


def strict(value=None, ok=True):
    @teardown(on_failure_fail_dagrun=True)
    def strict(value, ok):
        assert ok
        return value

    return strict(value, ok)


def down(value=None):
    return teardown(task(task_id="down")(lambda value: value))(value)


@task
def work(n=1):
    return 6 // n


with DAG("block"):
    with down(up()):
        work.expand(n=[1, 2]) >> work()
        work(0)
with DAG("two_setups"):
    with [up(), up(False)] >> down():
        work()
with DAG("after"):
    up() >> work(0) >> down() >> work()
with DAG("strict"):
    up() >> work() >> strict(ok=False)
with DAG("only"):
    up(False) >> down()
with DAG("mapped"):
    made = up.expand(ok=[True, False])
    made >> work() >> teardown(task(task_id="down")(lambda value: value)).expand(value=made)
with DAG("chained"):
    first = up()
    first >> work() >> down(first) >> strict(first)
with DAG("fed_from_outside"):
    earlier = work()
    with down(up()):
        work(earlier) >> work(earlier)
        work(earlier)
with DAG("shifted"):
    earlier, later = work(), work()
    with down(up()):
        earlier >> work() >> later
