from dataclasses import dataclass

from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.providers.amazon.aws.transfers.s3_to_redshift import S3ToRedshiftOperator
from airflow.providers.common.sql.operators.sql import SQLCheckOperator, SQLExecuteQueryOperator
from airflow.utils.task_group import TaskGroup


@dataclass(frozen=True)
class Table:
    name: str
    key: str = "id"
    incremental: bool = True


def load_table(table, bucket):
    prefix = f"exports/{table.name}/{{{{ ds_nodash }}}}"
    with TaskGroup(group_id=table.name, tooltip=f"Stage and merge {table.name}") as group:
        wait = S3KeySensor(
            task_id="wait",
            bucket_name=bucket,
            bucket_key=f"{prefix}/_SUCCESS",
            mode="reschedule",
            poke_interval=300,
            timeout=6 * 3600,
            soft_fail=not table.incremental,
        )
        stage = S3ToRedshiftOperator(
            task_id="stage",
            schema="staging",
            table=table.name,
            s3_bucket=bucket,
            s3_key=prefix,
            copy_options=["FORMAT AS PARQUET"],
            method="REPLACE",
        )
        merge = SQLExecuteQueryOperator(
            task_id="merge",
            sql="warehouse/merge.sql" if table.incremental else "warehouse/replace.sql",
            params={"table": table.name, "key": table.key},
            pool="redshift",
        )
        check = SQLCheckOperator(
            task_id="check",
            sql=f"SELECT COUNT(*) FROM core.{table.name} WHERE loaded_on = '{{{{ ds }}}}'",
        )
        wait >> stage >> merge >> check
    return group
