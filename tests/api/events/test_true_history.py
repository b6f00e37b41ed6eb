"""Whatever happens is in the audit trail, and stays there as it happened."""

import pytest

from tests.harness import exports, race, refused, unique

ARCHIVED = "The workspace is archived."


async def trail(hub, slug, select):
    """The latest events, oldest first."""
    page = await hub.operator.call(
        "workspace", f"auditTrail(newestFirst: true) {{ nodes {{ {select} }} }}", slug=slug
    )
    return page["auditTrail"]["nodes"][::-1]


async def sentences(hub, slug, count):
    return [(event["kind"], event["action"]) for event in await trail(hub, slug, "kind action")][-count:]


async def named(team, name, *roles):
    person = await team.person(*roles)
    await person.call("updateProfile", name=name)
    return person


async def test_a_rename_changes_nothing_that_the_person_did_before(hub, team, agent):
    ann = await named(team, "Ann", "approver", "admin")
    approved, voted = await agent.ask(), await agent.ask(approvalsRequired=2)
    requested = await agent.ask(requestedBy=ann.id)
    await ann.answer(approved)
    await ann.call("revokeApproval", itemId=approved)
    await ann.answer(voted)
    pause = await ann.pause(agent)

    for name in ("Bea", "Cleo"):
        await ann.call("updateProfile", name=name)

    was = {"name": "Ann"}
    assert await agent.item(
        approved, "answer { by { name } } hold { releasedBy { name } } revokedBy { name }"
    ) == {
        "answer": {"by": was},
        "hold": {"releasedBy": was},
        "revokedBy": was,
    }
    assert await agent.item(voted, "approvedBy { name }") == {"approvedBy": [was]}
    assert await agent.item(requested, "requestedBy { name }") == {"requestedBy": was}
    assert await ann.release(pause, "heldBy { name } releasedBy { name }") == {
        "heldBy": was,
        "releasedBy": {"name": "Cleo"},
    }
    events = [
        event
        for event in await trail(hub, team.slug, "kind actor { id name }")
        if event["actor"]["id"] == ann.id
    ]
    assert [event["actor"]["name"] for event in events] == ["Ann"] * 5 + ["Bea", "Cleo", "Cleo"]
    [row] = [row for row in await exports.rows(team, hub.operator) if row["kind"] == "item.settled"]
    assert (row["actor"], row["answered_by"], row["approved_by"]) == ("Ann", "Ann", "Ann")
    [line] = [line for line in await exports.lines(team, hub.operator) if line["kind"] == "item.settled"]
    assert (line["actor"]["name"], line["item"]["answer"]["by"]["name"]) == ("Ann", "Ann")


async def test_a_rename_is_in_each_trail_of_the_person_and_once_in_their_feed(hub, team, manager):
    ann, elsewhere = await named(team, "Ann"), await hub.team()
    await elsewhere.grant("approver", ann)

    for _ in range(2):
        await ann.call("updateProfile", name="Bea")

    renamed = ("person.renamed", "changed their name from Ann")
    for slug in (team.slug, elsewhere.slug, "platform"):
        assert (await sentences(hub, slug, 2)).count(renamed) == 1
    feeds = [
        await each.call("events", "nodes { kind action }", newestFirst=True, first=5)
        for each in (ann, manager)
    ]
    assert [[tuple(event.values()) for event in feed["nodes"]].count(renamed) for feed in feeds] == [1, 0]


async def test_an_answer_after_a_rename_in_the_same_request_has_the_new_name(hub, team, agent, approver):
    await approver.graphql(
        """mutation($id: ID!) {
            updateProfile(name: "Bea") { id } answer(input: {itemId: $id, decision: DENY}) { id }
        }""",
        id=await agent.ask("Refund?"),
    )

    assert (await trail(hub, team.slug, "summary actor { name }"))[-1] == {
        "summary": "Bea denied: Refund?",
        "actor": {"name": "Bea"},
    }


async def test_racing_renames_each_record_the_name_that_they_replaced(hub, team):
    ann = await named(team, "Ann")

    await race(ann.call("updateProfile", name=f"Name {number}") for number in range(8))

    select = "details { ... on PersonDetails { name previousName } }"
    changes = [event["details"] for event in (await trail(hub, team.slug, select))[-8:]]
    assert [change["previousName"] for change in changes] == [
        "Ann",
        *(change["name"] for change in changes[:-1]),
    ]


async def test_ensure_person_keeps_and_records_the_name_that_it_replaces(hub, team, agent):
    external_id = unique("user")
    person = await hub.operator.call("ensurePerson", "id", externalId=external_id, name="Ann")
    await team.manage("grantRole", role="approver", personId=person["id"])
    token = await hub.operator.call("issueToken", "token", personId=person["id"])
    await hub.client(token["token"]).answer(item := await agent.ask())

    await hub.operator.call("ensurePerson", externalId=external_id, name="Bea")

    assert await agent.item(item, "answer { by { name } }") == {"answer": {"by": {"name": "Ann"}}}
    assert await sentences(hub, team.slug, 1) == [("person.renamed", "renamed Ann to Bea")]


async def test_an_operator_who_renames_themselves_with_ensure_person_acts_under_the_new_name(hub, team):
    olga, external_id = await hub.person(operator=True), unique("user")
    await team.grant("admin", olga)
    await olga.call("updateProfile", name="Op")
    await olga.call("linkPerson", personId=olga.id, externalId=external_id)

    await olga.graphql(
        """mutation($id: String!, $slug: String!) {
            ensurePerson(externalId: $id, name: "Olga") { id }
            setWorkspaceCap(workspace: $slug, cap: 5) { slug }
        }""",
        id=external_id,
        slug=team.slug,
    )

    assert [event["summary"] for event in (await trail(hub, team.slug, "summary"))[-2:]] == [
        "Olga changed their name from Op",
        f"Olga set the cap of {team.slug.title()} to 5",
    ]


async def test_a_change_of_external_id_is_in_the_trail_that_shows_it(hub, team):
    ann, first, second = await named(team, "Ann"), unique("user"), unique("user")

    for external_id in (first, second):
        await hub.operator.call("linkPerson", personId=ann.id, externalId=external_id)

    assert await sentences(hub, team.slug, 2) == [
        ("person.linked", "gave Ann an external id"),
        ("person.linked", f"changed the external id of Ann from {first} to {second}"),
    ]


async def test_a_new_external_id_changes_nothing_that_the_person_did_before(hub, team, agent):
    first, second = unique("user"), unique("user")
    sam = await named(team, "Sam Lee")
    await sam.answer(await agent.ask("Before any id"))
    await hub.operator.call("linkPerson", personId=sam.id, externalId=first)
    await sam.answer(await agent.ask("Alone"))
    await sam.answer(await agent.ask("Vote", approvalsRequired=2))
    await team.manage("removeMember", personId=sam.id)
    select = "people { id externalId }"
    before = await trail(hub, team.slug, select), await exports.lines(team, hub.operator)

    await hub.operator.call("linkPerson", personId=sam.id, externalId=second)

    assert (await trail(hub, team.slug, select), await exports.lines(team, hub.operator)) == before
    raised = [line["item"] for line in before[1] if line["kind"] == "item.raised"]
    assert [item["approvedBy"][0]["externalId"] for item in raised] == [None, first, first]
    await team.grant("approver", sam)
    assert {"id": sam.id, "externalId": second} in (await trail(hub, team.slug, select))[-1]["people"]


async def test_racing_links_each_record_the_id_that_they_replaced(hub, team):
    ann = await named(team, "Ann")

    await race(hub.operator.call("linkPerson", personId=ann.id, externalId=unique("user")) for _ in range(8))

    select = "details { ... on PersonLinkedDetails { externalId previousExternalId } }"
    changes = [event["details"] for event in (await trail(hub, team.slug, select))[-8:]]
    assert [change["previousExternalId"] for change in changes] == [
        None,
        *(change["externalId"] for change in changes[:-1]),
    ]


async def test_two_people_of_one_name_differ_in_the_trail_and_the_exports(hub, team, agent):
    first, external_id = await named(team, "Sam Lee"), unique("user")
    email = (await first.call("viewer", "email"))["email"]
    second = (await hub.operator.call("ensurePerson", "id", externalId=external_id, name="Sam Lee"))["id"]
    await team.manage("grantRole", role="approver", personId=second)
    item = await agent.ask(approvalsRequired=2)
    await first.answer(item)
    await hub.client((await hub.operator.call("issueToken", "token", personId=second))["token"]).answer(item)

    assert (await trail(hub, team.slug, "people { id email externalId }"))[-1]["people"] == [
        {"id": second, "email": None, "externalId": external_id},
        {"id": first.id, "email": email, "externalId": None},
    ]
    voted, settled = (await exports.rows(team, hub.operator))[-2:]
    assert (voted["actor_email"], settled["actor_external_id"]) == (email, external_id)
    assert (settled["answered_by_id"], settled["answered_by_external_id"]) == (second, external_id)
    assert settled["approved_by_accounts"] == f"{email}\n{external_id}"
    line = (await exports.lines(team, hub.operator))[-1]
    assert [(each["email"], each["externalId"]) for each in line["item"]["approvedBy"]] == [
        (email, None),
        (None, external_id),
    ]


async def test_addresses_stay_out_of_the_feed_and_are_never_those_of_a_mere_requester(
    hub, team, agent, approver
):
    stranger = await hub.person()
    await approver.answer(await agent.ask(requestedBy=stranger.id))

    for reader in (agent, approver, hub.operator):
        feed = await reader.call("events", "nodes { people { email } }", newestFirst=True, first=2)
        assert feed == {"nodes": [{"people": []}] * 2}
    seen = [
        await trail(hub, team.slug, "people { email }"),
        await exports.rows(team, hub.operator),
        await exports.lines(team, hub.operator),
    ]
    for person, is_shown in ((approver, True), (stranger, False)):
        email = (await person.call("viewer", "email"))["email"]
        assert [email in str(each) for each in seen] == [is_shown] * 3


async def test_the_trail_keeps_the_names_of_the_roles_that_were_asked(hub, team, agent):
    await team.role("finance")
    await agent.ask("Wire it?", roles=["Finance"])

    await team.manage("updateRole", role="finance", name="interns")

    raised = (await trail(hub, team.slug, "details { ... on ItemRaisedDetails { title roles } }"))[-2]
    assert raised["details"] == {"title": "Wire it?", "roles": ["finance"]}


async def test_a_write_that_changes_nothing_records_nothing(hub, team):
    before = await trail(hub, team.slug, "id")

    await team.manage("renameWorkspace", name=team.slug.title())
    await team.manage("setDefaultRole", role="approver")
    await team.manage("updateRole", role="approver", name="approver")
    await team.manage("setWorkspaceCap", cap=None)
    await team.manage("restoreWorkspace")

    assert await trail(hub, team.slug, "id") == before


async def test_racing_renames_of_a_workspace_each_record_the_name_that_they_replaced(hub, team):
    await race(team.manage("renameWorkspace", name=f"Name {number}") for number in range(8))

    select = "details { ... on WorkspaceDetails { name previousName } }"
    changes = [event["details"] for event in (await trail(hub, team.slug, select))[-8:]]
    assert [change["previousName"] for change in changes] == [
        team.slug.title(),
        *(change["name"] for change in changes[:-1]),
    ]


async def test_signing_out_records_the_end_of_a_token(hub, team, agent, approver):
    token = await approver.call("createToken", "token", label="Laptop")

    await hub.client(token["token"]).call("signOut")
    await agent.call("signOut")

    assert await sentences(hub, "platform", 1) == [
        ("token.revoked", "signed out, which ended the token Laptop")
    ]
    assert await sentences(hub, team.slug, 1) == [
        ("token.revoked", f"signed out, which ended the token {agent.name}")
    ]


async def test_a_token_that_ends_with_its_issuers_authority_is_recorded(hub, team):
    issuer, ann = await hub.person(operator=True), await named(team, "Ann")
    await issuer.call("issueToken", personId=ann.id)

    await hub.operator.call("removeMember", workspace="platform", personId=issuer.id)

    assert await sentences(hub, "platform", 1) == [
        ("token.revoked", "ended a token of Ann, since its issuer is no longer an operator")
    ]


async def test_an_account_made_by_invitation_is_recorded(hub, team):
    invitation = await team.manage("createInvitation", "code", roles=["approver"])

    await hub.browser().call(
        "acceptInvitation", **invitation, email=f"{unique('new')}@example.com", password="sample password"
    )

    assert await sentences(hub, "platform", 1) == [("person.created", "created their account")]


async def test_archiving_records_its_stop_and_the_invitations_that_it_ends(hub, team):
    await team.manage("createInvitation", roles=["approver"])

    await team.manage("archiveWorkspace")
    await team.manage("restoreWorkspace")

    name = team.slug.title()
    assert await sentences(hub, team.slug, 5) == [
        ("workspace.archived", f"archived the workspace {name}"),
        ("hold.taken", f"stopped the workspace {name}: {ARCHIVED}"),
        ("invitation.revoked", "ended an invitation, since the workspace was archived"),
        ("workspace.restored", f"restored the workspace {name}"),
        ("hold.released", f"released the stop on the workspace {name}"),
    ]


async def test_revoking_an_agent_records_its_stop_and_the_turns_that_it_ends(hub, team, agent):
    await agent.call("parkTurn", input={"session": "chat", "state": ""})

    await hub.operator.call("revokeAgent", agentId=agent.id)

    assert await sentences(hub, team.slug, 2) == [
        ("hold.taken", f"stopped {agent.name}: The agent was revoked."),
        ("agent.revoked", f"revoked the agent {agent.name}, which discarded 1 of its turns"),
    ]


@pytest.mark.parametrize("taken", ["before", "after"])
async def test_restoring_a_workspace_leaves_a_managers_stop_with_the_same_words(team, agent, manager, taken):
    if taken == "after":
        await team.manage("archiveWorkspace")
    stop = await manager.hold("WORKSPACE", "STOPPED", ARCHIVED, workspace=team.slug)
    await team.manage("archiveWorkspace")

    restored = await team.manage("restoreWorkspace", "holds { id }")

    assert restored == {"holds": [{"id": stop}]}
    assert await agent.verdict() == "STOPPED"


@pytest.mark.parametrize(
    ("field", "arguments"),
    [
        ("createInvitation", {"roles": ["approver"]}),
        ("createAgent", {"name": "late"}),
        ("createWebhook", {"url": "https://example.com/hook"}),
    ],
)
async def test_an_archived_workspace_makes_no_invitations_agents_or_webhooks(team, manager, field, arguments):
    await team.manage("archiveWorkspace")

    with refused("conflict", "archived"):
        await manager.call(field, workspace=team.slug, **arguments)

    await team.manage("restoreWorkspace")
    await manager.call(field, workspace=team.slug, **arguments)


async def test_an_invitation_that_an_earlier_release_made_while_archived_never_works(hub, team, approver):
    invitation = await team.manage("createInvitation", "id code", roles=["admin"])
    async with hub.sql() as sql:
        await sql.execute("UPDATE workspaces SET archived_at = now() WHERE slug = $1", team.slug)
    assert await team.read("invitations { id }") == {"invitations": [{"id": invitation["id"]}]}

    with refused("not_found"):
        await approver.call("acceptInvitation", code=invitation["code"])
    await team.manage("restoreWorkspace")
    with refused("not_found"):
        await approver.call("acceptInvitation", code=invitation["code"])


async def test_no_invitation_survives_a_race_with_archiving(hub, team, manager):
    def invite():
        return manager.call("createInvitation", "code", workspace=team.slug, roles=["admin"])

    results, _ = await race(
        [*(invite() for _ in range(5)), team.manage("archiveWorkspace", "id"), *(invite() for _ in range(5))]
    )
    await team.manage("restoreWorkspace")

    for made in (result for result in results if "code" in result):
        with refused("not_found"):
            await hub.client().call("invitation", "workspaceName", **made)
