from datetime import timedelta

from airflow.models import Variable
from airflow.providers.slack.hooks.slack_webhook import SlackWebhookHook

STAGE = Variable.get("stage", default_var="dev")


def post_failure(context):
    ti = context["task_instance"]
    hook = SlackWebhookHook(slack_webhook_conn_id="alerts")
    hook.send(text=f"{ti.dag_id}.{ti.task_id} failed on try {ti.try_number}: {ti.log_url}")


def default_args(owner, **overrides):
    return {
        "owner": owner,
        "depends_on_past": False,
        "email": [f"{owner}@example.com"],
        "email_on_failure": STAGE == "prod",
        "email_on_retry": False,
        "retries": 2,
        "retry_delay": timedelta(minutes=5),
        "execution_timeout": timedelta(hours=2),
        "on_failure_callback": post_failure,
        **overrides,
    }
