"""The pages' addresses."""

from django.urls import include, path

from dashboard.web.views import (
    actions,
    artifacts,
    case,
    changes,
    compare,
    failures,
    overview,
    projects,
    runners,
    suite,
    trends,
    trial,
)

of_a_project = [
    path("", overview.overview, name="overview"),
    path("badge.svg", projects.badge, name="badge"),
    path("pulls", projects.pulls, name="pulls"),
    path("pull/<int:number>", trial.pull, name="pull"),
    path("pull/<int:number>/approve", actions.approve, name="approve"),
    path("pull/<int:number>/end-waiver", actions.end_waiver, name="end_waiver"),
    path("pull/<int:number>/rerun", actions.rerun, name="rerun"),
    path("pull/<int:number>/waive", actions.waive, name="waive"),
    path("commit/<slug:sha>", trial.commit, name="commit"),
    path("trial/<int:trial_id>/suite", suite.suite, name="suite"),
    path("trial/<int:trial_id>/operators", suite.operators, name="operators"),
    path("trial/<int:trial_id>/case", case.case, name="case"),
    path("run/<int:run_id>/case/<int:case_id>", artifacts.result_page, name="result"),
    path("run/<int:run_id>/case/<int:case_id>/bundle", artifacts.bundle, name="bundle"),
    path("run/<int:run_id>/case/<int:case_id>/log", artifacts.log, name="log"),
    path("run/<int:run_id>/case/<int:case_id>/log.txt", artifacts.raw_log, name="raw_log"),
    path("cause/<path:signature>", failures.cause, name="cause"),
    path("trends", trends.trends, name="trends"),
    path("changes", changes.changes, name="changes"),
    path("changes/acknowledge", changes.acknowledge, name="acknowledge"),
    path("changes/reopen", changes.reopen, name="reopen"),
    path("compare", compare.compare, name="compare"),
    path("flaky", failures.flaky, name="flaky"),
    path("runners", runners.runners, name="runners"),
]

urlpatterns = [
    path("", projects.index, name="index"),
    path("<slug:slug>/", include(of_a_project)),
]
