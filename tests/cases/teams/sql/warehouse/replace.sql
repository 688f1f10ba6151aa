TRUNCATE core.{{ params.table }};
INSERT INTO core.{{ params.table }} SELECT *, '{{ ds }}' FROM staging.{{ params.table }};
