"""What every process needs in order to run: settings, logs and the Celery broker."""
