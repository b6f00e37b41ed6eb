"""Short ways to park, claim and hold turns."""

from contextlib import asynccontextmanager

TURN = "id session state attempt items { id title session answer { outcome text option } }"
LISTED = "id session queue serialKey attempt parkedAt running keyBusy verdict { kind holds { id reason } }"


async def park(agent, session="chat", *titles, **fields):
    """Park a turn on one approval for each title."""
    given = {"session": session, "state": "saved", "items": [{"title": title} for title in titles]}
    return await agent.call("parkTurn", TURN, input=given | fields)


async def claim(agent, **arguments):
    return await agent.call("claimTurn", f"lease expiresAt turn {{ {TURN} }}", **arguments)


async def finish(agent, claimed, **arguments):
    return await agent.call("finishTurn", "id", lease=claimed["lease"], **arguments)


async def drain(agent, **arguments):
    """Claim and finish until nothing is ready. Returns the turns' ids."""
    ids = []
    while claimed := await claim(agent, **arguments):
        ids.append((await finish(agent, claimed))["id"])
    return ids


async def listed(manager, agent):
    return (await manager.call("turns", f"nodes {{ {LISTED} }}", agentId=agent.id, first=200))["nodes"]


def ids(things):
    return [thing["id"] for thing in things]


@asynccontextmanager
async def held(team, scope, strength="SUSPENDED", agent=None, session="chat"):
    """A hold by the operator. It is always released, since the platform's would reach other tests."""
    covers = {
        "PLATFORM": {},
        "WORKSPACE": {"workspace": team.slug},
        "AGENT": {"agentId": agent and agent.id},
        "SESSION": {"agentId": agent and agent.id, "session": session},
    }
    given = {"scope": scope, "strength": strength, "reason": "Looking into it", **covers[scope]}
    hold = await team.hub.operator.call("takeHold", "id reason", input=given)
    try:
        yield hold
    finally:
        await team.hub.operator.call("releaseHold", id=hold["id"])
