"""What a token from issueToken cannot outlast, make or hide."""

from tests.harness import refused, unique


async def issued(operator, person):
    return operator.server.client((await operator.call("issueToken", "token", personId=person.id))["token"])


async def test_an_issued_token_ends_with_its_issuers_authority(hub, approver):
    operator = await hub.person(operator=True)
    borrowed = await issued(operator, approver)
    assert await borrowed.badge() == 0

    await hub.operator.call("disablePerson", personId=operator.id)

    with refused("unauthenticated"):
        await borrowed.badge()


async def test_an_issued_token_makes_no_invitation(hub, team, manager):
    with refused("forbidden", "issueToken"):
        await (await issued(hub.operator, manager)).call(
            "createInvitation", workspace=team.slug, roles=["admin"]
        )


async def test_the_feed_says_when_an_issued_token_answered(hub, agent, approver):
    await (await issued(hub.operator, approver)).answer(await agent.ask("Refund?"))

    [event] = (await approver.call("events", "nodes { summary }", newestFirst=True, first=1))["nodes"]
    assert event["summary"] == f"{approver.name} (with an issued token) approved: Refund?"


async def test_a_linked_account_is_the_one_that_its_external_id_names(hub, agent, approver, manager):
    external = unique("employee")
    await hub.operator.call("linkPerson", personId=approver.id, externalId=external)

    assert await hub.operator.call("ensurePerson", "id", externalId=external, name="Ada") == {
        "id": approver.id
    }
    with refused("forbidden", "on your behalf"):
        await approver.answer(await agent.ask(requestedBy=external))
    with refused("conflict"):
        await hub.operator.call("linkPerson", personId=manager.id, externalId=external)
