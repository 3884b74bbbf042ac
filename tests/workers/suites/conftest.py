import pytest

from tests.support.graphs import target
from workers.checks.assignment import Assignment
from workers.host.workspace import Workspace


@pytest.fixture
def change(tmp_path):
    """An assignment with empty folders for base and head. Base is the target branch's tip."""
    base, head = Workspace(tmp_path / "base"), Workspace(tmp_path / "head")
    for side in (base, head):
        side.root.mkdir()
    return Assignment(target(), head, base, base_root=base.root, policy_root=base.root)
