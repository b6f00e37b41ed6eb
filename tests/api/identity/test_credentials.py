"""Passwords, cookies, tokens and origins."""

from http.cookies import SimpleCookie

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.harness import PROTOCOLS, Refused, eventually, holdhub, race, refused, serving
from tests.harness.api import document

PASSWORD = "correct horse"
SIGN_IN = document("signIn", "id", ["email", "password"])
ELSEWHERE = "https://elsewhere.example"


async def with_password(person):
    await person.call("changePassword", new=PASSWORD)
    return person


async def signed_in(person, password=PASSWORD):
    browser = person.server.browser()
    await browser.call("signIn", email=person.email, password=password)
    return browser


def cookie_of(browser):
    return {"cookie": f"holdhub={browser.http.cookies['holdhub']}"}


async def badge_over_socket(client, protocol=PROTOCOLS[0], **options):
    """The count, or None if the socket is turned away."""
    try:
        async with client.socket(protocol, **options) as socket:
            await socket.start("badgeChanged", "count")
            return (await socket.next())["count"]
    except (ConnectionError, ConnectionClosed, InvalidStatus, Refused):
        return None


@pytest.fixture
async def person(approver):
    return await with_password(approver)


@pytest.mark.parametrize("token", [None, "wrong"])
async def test_nothing_is_open_without_a_credential(team, agent, token):
    item, stranger = await agent.ask(), team.hub.client(token)
    results, refusals = await race(
        [
            stranger.call("viewer"),
            stranger.badge(),
            stranger.queue(),
            stranger.raised(),
            stranger.item(item),
            stranger.ask(),
            stranger.answer(item),
            stranger.call("createToken", label="mine"),
            team.read("name", by=stranger),
        ]
    )

    assert not results
    assert {(refusal.code, refusal.response.status_code) for refusal in refusals} == {
        ("unauthenticated", 401)
    }
    assert [await badge_over_socket(stranger, protocol) for protocol in PROTOCOLS] == [None, None]


async def test_signing_in_sets_a_guarded_cookie_for_90_days(hub, person):
    browser = hub.browser()
    response = await browser.post(SIGN_IN, email=f"  {person.email.upper()} ", password=PASSWORD)

    cookie = SimpleCookie(response.headers["set-cookie"])["holdhub"]
    assert cookie["httponly"]
    assert cookie["samesite"].lower() in ("lax", "strict")
    assert int(cookie["max-age"]) >= 90 * 24 * 3600
    assert cookie.value not in response.text
    assert await browser.call("viewer", "id hasPassword") == {"id": person.id, "hasPassword": True}


async def test_a_failed_sign_in_does_not_say_who_has_an_account(hub, person):
    browser, passwordless = hub.browser(), await hub.person()
    results, refusals = await race(
        browser.call("signIn", email=email, password="wrong horse")
        for email in (person.email, passwordless.email, "nobody@example.com")
    )

    assert not results
    assert {(refusal.code, refusal.message) for refusal in refusals} == {
        ("unauthenticated", refusals[0].message)
    }
    assert not browser.http.cookies


async def test_a_dead_cookie_does_not_stand_in_the_way_of_signing_in(hub, person):
    browser = hub.client(origin=hub.url, cookie="holdhub=stale")
    assert await browser.call("signIn", "id", email=person.email, password=PASSWORD) == {"id": person.id}


async def test_guessing_is_throttled_across_servers(database):
    async with serving(database) as hub, serving(database) as twin:
        person = await with_password(await hub.person())
        spellings = [person.email, f" {person.email.upper()}"]
        results, refusals = await race(
            hub.browser().call("signIn", email=spellings[n % 2], password=f"guess {n}") for n in range(30)
        )

        assert not results
        assert {refusal.code for refusal in refusals} == {"unauthenticated", "too_many_requests"}
        assert sum(refusal.code == "unauthenticated" for refusal in refusals) <= 10
        with refused("too_many_requests") as error:
            await signed_in(person.on(twin))
        assert (error.value.response.status_code, error.value.extensions["retryable"]) == (429, True)
        assert int(error.value.response.headers["retry-after"]) > 0
        assert await signed_in(await with_password(await hub.person()))


async def test_signing_out_ends_that_credential_only(hub, person):
    browser, phone = await signed_in(person), await signed_in(person)
    copy = hub.client(**cookie_of(browser))

    await browser.call("signOut")

    assert not browser.http.cookies
    with refused("unauthenticated"):
        await copy.badge()
    assert await phone.badge() == await person.badge() == 0


async def test_a_cookie_writes_and_subscribes_only_from_an_allowed_origin(hub, agent, person):
    item, cookie = await agent.ask(), cookie_of(await signed_in(person))

    for origin in (None, "null", ELSEWHERE, f"{hub.url}.elsewhere.example", "http://127.0.0.1:1"):
        headers = cookie | ({"origin": origin} if origin else {})
        with refused("forbidden", "origin"):
            await hub.client(**headers).answer(item)
        assert await badge_over_socket(hub.client(), additional_headers=headers) is None

    assert await hub.client(**cookie).queue() == [item]
    assert await badge_over_socket(hub.client(), additional_headers=cookie, origin=hub.url) == 1
    assert await hub.client(**cookie, origin=hub.url).answer(item)


async def test_a_token_needs_no_origin_and_other_sites_cannot_read_replies(hub, agent, approver):
    assert await hub.client(approver.token, origin=ELSEWHERE).answer(await agent.ask())
    response = await hub.client(approver.token, origin=ELSEWHERE).post("{ badgeCount }")
    assert "access-control-allow-origin" not in response.headers


async def test_the_public_url_and_listed_origins_are_allowed(hub, agent, person):
    public, listed = "https://hub.example", "https://app.example"
    settings = {"HUB_PUBLIC_URL": f"{public}/", "HUB_ALLOWED_ORIGINS": f"https://other.example, {listed}"}
    cookie = cookie_of(await signed_in(person))
    async with serving(hub.database, **settings) as server:
        for origin in (public, listed):
            assert await server.client(**cookie, origin=origin).answer(await agent.ask())
        with refused("forbidden"):
            await server.client(**cookie, origin=ELSEWHERE).answer(await agent.ask())

        assert (await agent.on(server).item(await agent.ask(), "url"))["url"].startswith(f"{public}/")

        asking = {"origin": listed, "access-control-request-method": "POST"}
        preflight = await server.client().http.options("/graphql", headers=asking)
        assert preflight.headers["access-control-allow-origin"] == listed
        assert preflight.headers["access-control-allow-credentials"] == "true"

        response = await server.client(origin=public).post(SIGN_IN, email=person.email, password=PASSWORD)
        assert SimpleCookie(response.headers["set-cookie"])["holdhub"]["secure"]


async def test_no_get_changes_anything(agent, approver):
    item = await agent.ask()
    mutation = f'mutation {{ answer(input: {{itemId: "{item}", decision: APPROVE}}) {{ id }} }}'

    response = await approver.http.get("/graphql", params={"query": mutation})

    assert not response.is_server_error
    assert await agent.outcome(item) is None


async def test_changing_a_password_needs_the_old_one_and_ends_other_cookies(person):
    browser, phone = await signed_in(person), await signed_in(person)
    for current in (None, "wrong horse"):
        results, _ = await race([browser.call("changePassword", current=current, new="пароль побольше")])
        assert not results
    with refused("invalid_input", "8"):
        await browser.call("changePassword", current=PASSWORD, new="seven77")

    await browser.call("changePassword", current=PASSWORD, new="пароль побольше")

    assert await browser.badge() == 0
    with refused("unauthenticated"):
        await phone.badge()
    with refused("unauthenticated"):
        await signed_in(person)
    assert await signed_in(person, "пароль побольше")


async def test_a_password_is_reset_from_the_command_line(hub, person):
    browser = await signed_in(person)

    done = await holdhub(
        "password", person.email.upper(), stdin="new secret\n", HUB_DATABASE_URL=hub.database
    )

    assert done.returncode == 0, done.stderr
    assert await signed_in(person, "new secret")
    with refused("unauthenticated"):
        await browser.badge()


async def test_personal_tokens_are_made_listed_and_revoked(hub, approver, manager):
    made = await approver.call("createToken", "id token", label="Laptop")

    async def tokens():
        return (await approver.call("viewer", "tokens { id label expiresAt }"))["tokens"]

    listing = {"id": made["id"], "label": "Laptop", "expiresAt": None}
    assert listing in await tokens()
    with refused("not_found"):
        await manager.call("revokeToken", id=made["id"])
    assert await hub.client(made["token"]).call("viewer", "id") == {"id": approver.id}

    await approver.call("revokeToken", id=made["id"])

    assert listing not in await tokens()
    with refused("unauthenticated"):
        await hub.client(made["token"]).badge()


@pytest.mark.parametrize(("asked", "given"), [(None, 600), (86400, 600), (60, 60)])
async def test_a_token_cannot_outlive_the_token_that_makes_it(hub, approver, asked, given):
    parent = await approver.call("createToken", "token", label="Parent", expiresInSeconds=600)

    await hub.client(parent["token"]).call("createToken", label="Child", expiresInSeconds=asked)

    tokens = (await approver.call("viewer", "tokens { label expiresAt }"))["tokens"]
    ends_at = {token["label"]: token["expiresAt"] for token in tokens}
    assert ends_at["Child"] <= ends_at["Parent"]
    assert (ends_at["Child"] == ends_at["Parent"]) == (given == 600)


async def test_a_token_that_expires_cannot_set_a_first_password(hub, approver):
    made = await approver.call("createToken", "token", label="Brief", expiresInSeconds=600)

    with refused("forbidden", "first password"):
        await with_password(hub.client(made["token"]))

    with refused("unauthenticated"):
        await signed_in(approver)


async def test_an_agent_has_no_personal_credentials(agent):
    with refused("forbidden"):
        await agent.call("createToken", label="Spare")
    with refused("forbidden"):
        await agent.call("changePassword", new=PASSWORD)


async def ends(socket):
    """Wait for the server to end the socket's subscription, and fail if it sends a value first."""
    with pytest.raises((ConnectionClosed, Refused)):
        await socket.next()


async def test_a_token_that_expires_ends_its_socket(hub, approver):
    made = await approver.call("createToken", "token", label="Brief", expiresInSeconds=2)
    brief = hub.client(made["token"])
    async with brief.badges() as badges:
        await badges.until(count=0)
        await ends(badges)

    async def is_refused():
        return (await brief.post("{ badgeCount }")).status_code == 401

    await eventually(is_refused)


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_revoking_a_token_ends_its_sockets_and_waits_on_every_server(
    hub, twin, agent, approver, protocol
):
    item = await agent.ask()
    made = await approver.call("createToken", "id token", label="Lost")
    lost = twin.client(made["token"])
    async with lost.badges(protocol) as badges, approver.on(twin).badges() as kept:
        revision = (await badges.next())["revision"]
        waits = await hub.waiting(
            lost.post("query ($id: ID!) { actionItem(id: $id, waitSeconds: 60) { id } }", id=item),
            lost.http.get("/v1/action-items", params={"since": revision, "wait": 60}),
        )

        await approver.call("revokeToken", id=made["id"])

        assert [response.status_code for response in await waits] == [401, 401]
        await ends(badges)
        await agent.ask()
        await kept.until(count=2)


async def test_rotating_an_agents_token_ends_its_wait(hub, agent, manager, twin):
    waiter = await hub.waiting(agent.on(twin).outcome(await agent.ask(), wait=60))
    await manager.call("rotateAgentToken", agentId=agent.id)
    with refused("unauthenticated"):
        await waiter


async def test_revoking_an_agent_ends_its_wait_and_dismisses_its_items(hub, agent, approver, manager, twin):
    item = await agent.ask()
    waiter = await hub.waiting(agent.on(twin).outcome(item, wait=60))

    await manager.call("revokeAgent", agentId=agent.id)

    # The wait may hear of either change first.
    outcomes, refusals = await race([waiter])
    assert outcomes + [refusal.code for refusal in refusals] in (["DISMISSED"], ["unauthenticated"])
    assert await approver.outcome(item) == "DISMISSED"


async def test_an_idle_socket_cannot_answer_after_its_token_is_revoked(agent, approver):
    item = await agent.ask()
    async with approver.socket() as socket:
        await approver.call("signOut")

        async def try_to_answer():
            await socket.start("answer", input={"itemId": item, "decision": "APPROVE"})
            await socket.next()

        with pytest.raises((ConnectionClosed, Refused)):
            await try_to_answer()
    assert await agent.outcome(item) is None


async def test_secrets_are_neither_stored_nor_logged(team, agent, person):
    cookie = (await signed_in(person)).http.cookies["holdhub"]
    code = (await team.manage("createInvitation", "code", roles=["approver"]))["code"]
    await agent.ask()

    kept = str(await team.hub.rows()) + team.hub.log

    assert "$argon2" in kept
    for secret in (agent.token, person.token, cookie, code, PASSWORD):
        assert secret not in kept
        assert secret.encode().hex() not in kept
