"""The routes that list, restore and delete branches."""

from datetime import datetime
from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, Field

from foldline_api.operations import branches
from foldline_api.routes.sessions import SessionOut, session_out
from foldline_api.web.routing import AddressDep, RuntimeDep, session_router
from foldline_api.web.strictness import DESTROYS
from foldline_core.limits import ID_CHARS

router = session_router("branches")

BranchId = Annotated[str, Path(max_length=ID_CHARS, description="The branch's id, from the list of branches.")]


class BranchOut(BaseModel):
    """Turns that were taken back, which are kept with their pins and memory so that they can be restored."""

    id: str
    first_seq: int = Field(description="The first turn that was taken back.")
    last_seq: int = Field(description="The session's newest turn at that time.")
    tokens: int = Field(description="The size of those turns.")
    pins: int = Field(description="How many of your pins went with them.")
    opening: str = Field(description="The first words that were said in the branch.")
    created_at: datetime
    expires_at: datetime = Field(description="When the branch will be deleted.")


class BranchesOut(BaseModel):
    branches: list[BranchOut]


@router.get("/branches", summary="List branches")
def list_branches(runtime: RuntimeDep, address: AddressDep) -> BranchesOut:
    """List what was taken back and can still be restored, newest first."""
    found = branches.with_openings(runtime, address)
    return BranchesOut(branches=[BranchOut(**branch._asdict(), opening=opening) for branch, opening in found])


@router.post("/branches/{branch}/restore", summary="Restore a branch", dependencies=DESTROYS)
def restore_branch(runtime: RuntimeDep, address: AddressDep, branch: BranchId) -> SessionOut:
    """Bring back a branch's turns, pins and memory. The turns that had taken their place become a new branch."""
    return session_out(branches.restore(runtime, address, branch))


@router.delete("/branches/{branch}", status_code=204, summary="Delete a branch", dependencies=DESTROYS)
def delete_branch(runtime: RuntimeDep, address: AddressDep, branch: BranchId) -> None:
    """Delete a branch before it expires, together with any branches that go on from its turns."""
    branches.delete(runtime, address, branch)
