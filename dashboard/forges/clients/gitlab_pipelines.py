"""Chooses the GitLab pipeline that a status goes into.

GitLab merges when a merge request's newest pipeline succeeds, and works that out from its jobs. A
status is one more job. So in a pipeline that has no other, a pass would overrule the project's CI.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from urllib.parse import quote

from dashboard.forges.clients.forge import CHECK_NAME
from dashboard.forges.clients.transport import Api

REQUEST_REF = re.compile(r"refs/merge-requests/(?P<number>\d+)/(?P<kind>head|merge|train)")


@dataclass(frozen=True)
class StatusPlace:
    """Where a status is posted: a pipeline, or else a branch on which it starts one."""

    project: str
    sha: str
    pipeline: str = ""
    branch: str = ""

    @classmethod
    def of(cls, pipeline: Any) -> Self:
        return cls(str(pipeline["project_id"]), pipeline["sha"], str(pipeline["id"]))

    @property
    def path(self) -> str:
        return f"/projects/{self.project}/statuses/{self.sha}"

    @property
    def fields(self) -> dict[str, object]:
        return {"pipeline_id": int(self.pipeline)} if self.pipeline else {"ref": self.branch}


def kind_of(pipeline: Any) -> str:
    """`merge` or `train` if it runs on a commit that GitLab made."""
    named = REQUEST_REF.fullmatch(pipeline["ref"])
    return named["kind"] if named else "branch"


@dataclass(frozen=True)
class Pipelines:
    api: Api
    repo: str

    def place_for_request(self, number: int, sha: str) -> StatusPlace | None:
        """The pipeline that the merge waits for. One is started only in a project with no CI."""
        request = self.api.get(f"{self.repo}/merge_requests/{number}")
        pipeline = request.get("head_pipeline")
        if pipeline and self._tests(pipeline, sha):
            return self._place_in(pipeline)
        if self._has_own_ci(request["target_branch"]):
            return None
        project = request["source_project_id"] or request["target_project_id"]
        return StatusPlace(str(project), sha, branch=request["source_branch"])

    def place_for_train(self, sha: str) -> StatusPlace | None:
        for listed in self.api.get(f"{self.repo}/pipelines", sha=sha):
            if kind_of(listed) == "train":
                return self._place_in(self.api.get(f"{self.repo}/pipelines/{listed['id']}"))
        return None

    @cached_property
    def _project(self) -> Any:
        return self.api.get(self.repo)

    def _tests(self, pipeline: Any, sha: str) -> bool:
        # A train may squash or rebase head, so its parents do not tell. A push ends the train.
        if pipeline["sha"] == sha or kind_of(pipeline) == "train":
            return True
        path = f"{self.repo}/repository/commits/{pipeline['sha']}"
        merge = kind_of(pipeline) == "merge" and self.api.find(path)
        return bool(merge and sha in merge["parent_ids"])

    def _place_in(self, pipeline: Any) -> StatusPlace | None:
        return None if self._would_be_overruled(pipeline) else StatusPlace.of(pipeline)

    def _would_be_overruled(self, pipeline: Any) -> bool:
        """Whether it stops the merge now, and would not once it had a job that passed."""
        if pipeline.get("yaml_errors"):
            return True
        if pipeline.get("status") == "skipped":
            return not self._project.get("allow_merge_on_skipped_pipeline")
        return pipeline.get("status") in ("failed", "canceled") and not self._has_jobs(pipeline)

    def _has_jobs(self, pipeline: Any) -> bool:
        """Statuses count, such as the one with which we failed it. Each kind is listed apart."""
        project, own = f"/projects/{pipeline['project_id']}", pipeline["id"]
        if pipeline.get("source") == "external" or any(
            self.api.find(f"{project}/pipelines/{own}/{kind}") for kind in ("jobs", "bridges")
        ):
            return True
        path = f"{project}/repository/commits/{pipeline['sha']}/statuses"
        statuses = self.api.find(path, name=CHECK_NAME, per_page=100) or ()
        return any(each.get("pipeline_id") == own for each in statuses)

    def _has_own_ci(self, branch: str) -> bool:
        """By the target branch, since a change could delete the file."""
        file = self._project.get("ci_config_path") or ".gitlab-ci.yml"
        is_elsewhere = "@" in file or "://" in file
        path = f"{self.repo}/repository/files/{quote(file, '')}"
        return is_elsewhere or bool(self.api.find(path, ref=branch))
