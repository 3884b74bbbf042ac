"""The Celery worker: claims jobs from the site, and reports back to it."""
