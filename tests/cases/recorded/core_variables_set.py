"""Variables set by one task, JSON variables and the environment."""

from airflow.sdk import DAG, Variable, task


@task
def write():
    Variable.set("recorded_text", "a")
    Variable.set("recorded_json", {"k": [1]}, serialize_json=True)


@task
def read(rendered):
    return [
        Variable.get("recorded_text"),
        Variable.get("recorded_json"),
        Variable.get("recorded_json", deserialize_json=True),
        rendered,
    ]


@task
def number():
    Variable.set("recorded_number", 5)
    return Variable.get("recorded_number")


@task
def delete():
    Variable.delete("recorded_text")
    return Variable.get("recorded_text", default="gone")


with DAG("core_variables_set"):
    write() >> read("{{ var.json.recorded_json.k[0] }} {{ var.value.recorded_text }}") >> delete()
    number()
