"""The addresses of the controls."""

from django.urls import include, path

from dashboard.web.controls import cases, jobs, uploads

_of_a_project = [
    path("jobs", jobs.show_all, name="jobs"),
    path("jobs/run", jobs.run, name="run"),
    path("jobs/backfill", jobs.backfill, name="backfill"),
    path("jobs/backfill/cancel", jobs.cancel_backfill, name="cancel_backfill"),
    path("jobs/<int:job_id>", jobs.show, name="job"),
    path("jobs/<int:job_id>/cancel", jobs.cancel, name="cancel_job"),
    path("uploads", uploads.show, name="uploads"),
    path("uploads/<int:upload_id>/withdraw", uploads.withdraw, name="withdraw_upload"),
    path("quarantines", cases.show_quarantines, name="quarantines"),
    path("quarantines/add", cases.quarantine, name="add_quarantine"),
    path("quarantines/<int:quarantine_id>/end", cases.end_quarantine, name="end_quarantine"),
    path("retired", cases.show_retired, name="retired"),
    path("retired/add", cases.retire, name="retire"),
    path("retired/restore", cases.restore, name="restore"),
]

urlpatterns = [path("<slug:slug>/", include(_of_a_project))]
