"""Rescheduling keeps the try, and errors in a poke follow soft_fail, silent_fail and never_fail."""

from airflow.providers.standard.sensors.python import PythonSensor
from airflow.sdk import DAG, BaseSensorOperator, PokeReturnValue, task


class Counting(BaseSensorOperator):
    def poke(self, context):
        return PokeReturnValue(context["task_reschedule_count"] == 1, context["ti"].try_number)


def broken():
    raise ValueError


@task.sensor(poke_interval=0.01, timeout=1)
def truthy():
    return "yes"


with DAG("flow_sensor_modes"):
    Counting(task_id="rescheduled", mode="reschedule", poke_interval=0.01)
    truthy()
    for option in "soft_fail", "silent_fail", "never_fail":
        PythonSensor(
            task_id=option,
            python_callable=broken,
            poke_interval=0.01,
            timeout=0.05,
            retries=1,
            retry_delay=0,
            **{option: True},
        )
