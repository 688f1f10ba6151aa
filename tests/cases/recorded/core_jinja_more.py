"""Filters, macros, user macros, template files, undefined names, whitespace and nested template fields."""

from airflow.sdk import DAG, task


class Holder:
    template_fields = ("text",)

    def __init__(self):
        self.text = "{{ ds }}"


@task
def show(value):
    return repr(getattr(value, "text", value))


with DAG(
    "core_jinja_more",
    user_defined_macros={"twice": lambda x: x * 2},
    user_defined_filters={"shout": str.upper},
    params={"items": [1, 2]},
):
    for text in (
        "{{ twice(ds) | shout }}",
        "{{ macros.ds_format(ds, '%Y-%m-%d', '%d.%m') }}",
        "{{ (logical_date - macros.timedelta(days=1)) | ts }}",
        "{{ ts_nodash }} {{ ts_nodash_with_tz }}",
        "{{ logical_date }}",
        "{{ dag_run.conf }}",
        "{{ dag_run.conf.get('x', 1) }}",
        "{{ params }}",
        "{# gone #}a\r\nb\n\n",
        "{{ execution_date }}",
        "{{ ''.__class__ }}",
        "{{",
        "{{ var.value.nope }}",
        "{{ var.json.get('nope', 2) }}",
        "{{ macros.datetime(2024, 1, 2).year }}",
        "{{ task.task_id }}{{ run_id }}",
        Holder(),
        {"{{ ds }}"},
        "{{ none }}",
        "{{ data_interval_end.add(days=1) | ds }}",
    ):
        show(text)
with DAG("native", render_template_as_native_obj=True, params={"n": [1]}):
    for text in (
        "{{ params.n }}",
        "[1, 2]",
        "",
        "{{ none }}",
        "{{ nope }}",
        "{{ logical_date }}",
        "'a'",
        "1.0",
        " 1",
        "True",
    ):
        show(text)
