"""The forges that ulpgate speaks to, by their names in `/hooks/NAME`."""

from dashboard.forges.clients.forge import Forge
from dashboard.forges.clients.gitea import Gitea
from dashboard.forges.clients.github import GitHub
from dashboard.forges.clients.gitlab import GitLab

FORGES: dict[str, type[Forge]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "gitea": Gitea,
}
