"""Subscribing to push. Some endpoints here name real services, so no sender may run on this database."""

from base64 import urlsafe_b64encode

import pytest

from tests.harness import Phone, refused, serving

APPLE = "https://web.push.apple.com"
ALLOWED = "https://push.example:8443"


@pytest.fixture(scope="module")
async def hub(postgres):
    async with serving(await postgres.create_database(), HUB_OUTBOUND_ALLOW=ALLOWED) as hub:
        yield hub


@pytest.fixture
async def person(hub):
    return await hub.person()


async def devices(person, select="id"):
    return (await person.call("viewer", f"devices {{ {select} }}"))["devices"]


async def with_second_token(hub, person):
    made = await person.call("createToken", "id token", label="Phone")
    return hub.client(made["token"]), made["id"]


@pytest.mark.parametrize(
    "origin",
    [
        "https://fcm.googleapis.com",
        "https://FCM.googleapis.com:443",
        "https://updates.push.services.mozilla.com",
        "https://wns2-par02p.notify.windows.com",
        APPLE,
        ALLOWED,
    ],
)
async def test_an_endpoint_at_a_known_service_is_accepted(person, origin):
    phone = await Phone(origin).subscribe(person)
    assert await devices(person) == [{"id": phone.id}]


@pytest.mark.parametrize(
    "origin",
    [
        "http://fcm.googleapis.com",
        "https://fcm.googleapis.com:8443",
        "https://fcm.googleapis.com.other.example",
        "https://fcm.googleapis.com@other.example",
        "https://other.example\\@fcm.googleapis.com",
        "https://other.example/fcm.googleapis.com",
        "https://other.example#.push.apple.com",
        "https://push.example",
        "http://push.example:8443",
        "fcm.googleapis.com",
        "",
    ],
)
async def test_any_other_endpoint_is_refused_and_never_repeated(hub, person, origin):
    phone = Phone(origin)
    with refused("invalid_input", "HUB_OUTBOUND_ALLOW") as caught:
        await phone.subscribe(person)
    assert phone.secret not in caught.value.message + hub.log
    assert await devices(person) == []


async def test_the_hubs_own_address_is_no_endpoint(hub, person):
    with refused("invalid_input", "HUB_OUTBOUND_ALLOW"):
        await Phone(hub.url).subscribe(person)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("p256dh", ""),
        ("p256dh", "not base64!"),
        ("p256dh", urlsafe_b64encode(b"\x04" + b"\x01" * 64).decode()),  # Not on the curve.
        ("p256dh", urlsafe_b64encode(b"\x04" * 64).decode()),
        ("auth", urlsafe_b64encode(b"\x01" * 15).decode()),
        ("auth", "ключ" * 6),
    ],
    ids=["empty", "not base64", "off the curve", "short key", "short secret", "not ascii"],
)
async def test_a_subscription_that_cannot_work_is_refused_by_field(person, field, value):
    with refused("invalid_input", field):
        await Phone(APPLE).subscribe(person, **{field: value})
    assert await devices(person) == []


async def test_an_endpoint_has_a_limit(person):
    with refused("too_large", "endpoint"):
        await Phone(APPLE).subscribe(person, endpoint=f"{APPLE}/{'x' * 2048}")


async def test_subscribing_again_keeps_the_device_however_it_is_spaced_or_padded(person):
    phone = await Phone(APPLE).subscribe(person, label="Pocket")
    first, given = phone.id, phone.subscription

    await phone.subscribe(person, endpoint=f" {given['endpoint']}\n", auth=given["auth"] + "==")

    assert await devices(person, "id label") == [{"id": first, "label": "Pocket"}]


async def test_an_endpoint_belongs_to_the_last_person_who_subscribed_it(hub, person):
    other = await hub.person()
    phone = await Phone(APPLE).subscribe(person, label="Mine")

    await phone.subscribe(other)

    assert await devices(person) == []
    assert await devices(other, "id label") == [{"id": phone.id, "label": None}]
    assert phone.secret not in hub.log


async def test_only_its_owner_can_test_or_remove_a_device(hub, person):
    other = await hub.person()
    by_id, by_endpoint = await Phone(ALLOWED).subscribe(person), await Phone(ALLOWED).subscribe(person)
    ways = [{"deviceId": by_id.id}, {"endpoint": by_endpoint.subscription["endpoint"]}]

    with refused("not_found"):
        await other.call("testPush", deviceId=by_id.id)
    assert [await other.call("unsubscribePush", **way) for way in ways] == [False, False]
    assert [await person.call("unsubscribePush", **way) for way in ways] == [True, True]
    assert await devices(person) == []


async def test_a_device_ends_with_the_credential_that_subscribed_it(hub, person):
    kept = await Phone(APPLE).subscribe(person)
    (signing_out, _), (revoked, token) = [await with_second_token(hub, person) for _ in range(2)]
    for client in (signing_out, revoked):
        await Phone(APPLE).subscribe(client)
    assert [device["isCurrent"] for device in await devices(person, "isCurrent")] == [True, False, False]

    await signing_out.call("signOut")
    await person.call("revokeToken", id=token)

    assert await devices(person) == [{"id": kept.id}]


async def test_only_people_subscribe(hub, agent):
    subscription = Phone(APPLE).subscription
    with refused("forbidden"):
        await agent.call("subscribePush", **subscription)
    with refused("unauthenticated"):
        await hub.client().call("subscribePush", **subscription)
