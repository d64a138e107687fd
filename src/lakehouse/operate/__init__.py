"""What an operator asks and does. The command line and the page in the Airflow UI both call this package."""
