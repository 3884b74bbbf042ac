"""A pull request's waivers as its page lists them: by grant, with what each still covers."""

from dataclasses import dataclass
from itertools import groupby

from dashboard.gate.models import Exemption, ExemptionQuerySet, StoredFinding
from dashboard.jobs.models import Trial
from dashboard.projects.models import Pull

MOST_LISTED = 10


@dataclass(frozen=True)
class Grant:
    """The waivers that one press of the button, or one command, made."""

    listed: list[tuple[Exemption, bool]]
    """The first few, each with whether its case now holds the merge all the same."""
    size: int

    @property
    def first(self) -> Exemption:
        return self.listed[0][0]

    @property
    def unlisted(self) -> int:
        return self.size - len(self.listed)


def grants(pull: Pull, trial: Trial | None) -> list[Grant]:
    in_force = Exemption.objects.filter(pull=pull).in_force().order_by("-until", "actor", "pk")
    made = [list(each) for _, each in groupby(in_force, lambda each: (each.until, each.actor))]
    shown = {waiver.case for each in made for waiver in each[:MOST_LISTED]}
    stored = StoredFinding.objects.filter(verdict=trial.pk if trial else 0, case__in=shown)
    findings = list(stored.values_list("finding", flat=True))

    def is_outgrown(waiver: Exemption) -> bool:
        target = waiver.finding and waiver.finding.target
        own = [each for each in findings if (each.case, each.target) == (waiver.case, target)]
        return any(each.holds for each in own) and all(e.excuse != waiver.label for e in own)

    return [Grant([(w, is_outgrown(w)) for w in each[:MOST_LISTED]], len(each)) for each in made]


def granted_with(waiver: Exemption) -> ExemptionQuerySet:
    return Exemption.objects.filter(pull=waiver.pull_id, actor=waiver.actor, until=waiver.until)
