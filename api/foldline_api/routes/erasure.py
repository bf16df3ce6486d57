"""The routes that erase one turn or one user."""

from pydantic import BaseModel, Field

from foldline_api.operations import erasure
from foldline_api.web.routing import AddressDep, RuntimeDep, Seq, TenantDep, UserInPath, session_router, v1_router
from foldline_api.web.strictness import DESTROYS

router = session_router("erasure")
tenant_router = v1_router("erasure")


class ErasedTurnOut(BaseModel):
    """What else erasing a turn affected, and what it left."""

    seq: int
    removed_pins: list[str] = Field(description="The ids of your pins that were removed, because they held its words.")
    repeated_in: list[int] = Field(
        description="Other turns that have a secret or an identifier of the erased one. They are not erased."
    )


class ErasedUserOut(BaseModel):
    sessions: int = Field(description="How many sessions were deleted.")


@router.delete("/turns/{seq}", summary="Erase a turn", dependencies=DESTROYS)
def erase_turn(runtime: RuntimeDep, address: AddressDep, seq: Seq) -> ErasedTurnOut:
    """Erase one turn's content from the session, its memory and its branches, for good.

    The turn keeps its number, and a placeholder keeps the context valid. Posting the same history again is no conflict,
    and does not restore it.
    """
    erased = erasure.erase_turn(runtime, address, seq)
    return ErasedTurnOut(seq=seq, removed_pins=erased.pins, repeated_in=erased.repeated_in)


@tenant_router.delete("/users/{user:path}", summary="Erase a user", dependencies=DESTROYS)
def erase_user(runtime: RuntimeDep, tenant: TenantDep, user: UserInPath) -> ErasedUserOut:
    """Delete a user's sessions and those of their sub-agents, with all that was made from them."""
    return ErasedUserOut(sessions=erasure.erase_user(runtime, tenant, user))
