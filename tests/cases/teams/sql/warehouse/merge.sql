DELETE FROM core.{{ params.table }} USING staging.{{ params.table }} s
WHERE core.{{ params.table }}.{{ params.key }} = s.{{ params.key }};
INSERT INTO core.{{ params.table }}
SELECT *, '{{ ds }}', {{ ti.xcom_pull(task_ids='open_batch') }} FROM staging.{{ params.table }};
