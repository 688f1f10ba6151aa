CALL marts.refresh_{{ params.mart }}('{{ macros.ds_add(ds, -7) }}', '{{ data_interval_end | ds }}');
