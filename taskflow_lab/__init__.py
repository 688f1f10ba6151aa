"""A teaching kit for Apache Airflow's TaskFlow API."""
