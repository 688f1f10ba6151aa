"""The operators of Airflow's standard provider, and the `@task.*` decorators that make them."""
