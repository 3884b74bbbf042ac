"""Any two commits' results, side by side."""

from django.http import HttpRequest, HttpResponse

from dashboard.projects import history
from dashboard.projects.models import Commit, Project
from dashboard.trends import comparison
from dashboard.web import live
from dashboard.web.guard import asked, has_words, page, paginate, project_view
from ulpgate.messages.base import shorten

PAGE_SIZE = 100


def _state(request: HttpRequest, project: Project) -> object:
    return [each and (each.pk, each.revision) for each in _sides(request, project)]


@project_view()
@live.follows(_state)
def compare(request: HttpRequest, project: Project) -> HttpResponse:
    form = {key: asked(request, key).strip() for key in ("base", "head", "q")}
    measured = history.commits_on(project, project.default_branch).filter(revision__gt=0)
    context = {"form": form, "recent": measured.values_list("sha", "subject")[:30]}
    if not (form["base"] and form["head"]):
        return page(request, project, "compare", **context)
    base, head = _sides(request, project)
    if not (base and head):
        problem = _not_found(project, form["head" if base else "base"])
        response = page(request, project, "compare", problem=problem, **context)
        response.status_code = 404
        return response

    found = comparison.of(base, head)
    matching = [each for each in found.cases if has_words(each.id, form["q"])]
    paged = paginate(request, matching, PAGE_SIZE)
    return page(
        request,
        project,
        "compare",
        base=base,
        head=head,
        verdict=found.verdict,
        banner=found.banner,
        caveats=[each for each in found.verdict.suites if each.note or each.baseline],
        covered=[each for each in found.verdict.suites if each.coverage],
        sections=found.sections(list(paged)),
        paged=paged,
        **context,
    )


def _sides(request: HttpRequest, project: Project) -> list[Commit | None]:
    """Base and head, found once for both the page's stamp and the page."""
    if "sides" not in vars(request):
        names = (asked(request, side).strip() for side in ("base", "head"))
        vars(request)["sides"] = [_find(project, name) for name in names]
    return list(vars(request)["sides"])


def _find(project: Project, name: str) -> Commit | None:
    """The last measured commit of a tracked branch, or the one that a prefix of a SHA names."""
    on_branch = history.commits_on(project, name).filter(revision__gt=0)
    measured = on_branch.first() if project.tracks(name) else None
    return measured or history.find(project, name)


def _not_found(project: Project, name: str) -> str:
    is_ambiguous = project.commits.filter(sha__startswith=name.lower())[1:].exists()
    how_many = "More than one commit starts with" if is_ambiguous else "No commit here is called"
    return f"{how_many} “{shorten(name, 70)}”."
