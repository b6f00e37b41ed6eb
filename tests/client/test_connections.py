"""Connections that are kept open, and the proxy that the environment names."""

import asyncio
import os
import sys

import pytest

from holdhub_client import AsyncHub, Hub, NotConfigured, Unreachable
from holdhub_client.proxies import proxy_for
from tests.client import test_hubs
from tests.harness import eventually, free_port

connect = test_hubs.connect

PROXY = "http://proxy.invalid:3128"


@pytest.fixture(autouse=True)
def proxies(monkeypatch):
    """Sets the given variables, in an environment that has no other proxy."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return lambda **variables: [monkeypatch.setenv(name, value) for name, value in variables.items()]


def all_closed(proxy):
    return eventually(lambda: asyncio.sleep(0, proxy.closed == proxy.connections))


async def test_calls_inside_with_share_a_connection_and_each_sends_its_own_token(proxy, team, agent):
    other, query = await team.agent(), "{ viewer { id } }"
    async with AsyncHub(proxy.url, agent.token) as bot:
        for caller, expected in [(bot, agent), (AsyncHub(proxy.url, other.token), other), (bot, agent)]:
            assert (await caller.graphql(query))["viewer"]["id"] == expected.id
        assert (proxy.connections, proxy.closed) == (1, 0)
        await asyncio.to_thread(asyncio.run, bot.checkpoint())  # Another loop makes its own.
        assert proxy.connections == 2
    await bot.checkpoint()
    await bot.checkpoint()
    assert proxy.connections == 4
    await all_closed(proxy)


async def test_threads_inside_with_share_a_connection(proxy, agent):
    with Hub(proxy.url, agent.token) as bot:
        with bot:
            await asyncio.to_thread(bot.checkpoint)
        await asyncio.to_thread(bot.checkpoint)
        assert (proxy.connections, proxy.closed) == (1, 0)
    await all_closed(proxy)


async def test_waits_hold_up_no_other_call_and_outlast_the_block(hub, agent, approver):
    async with AsyncHub(hub.url, agent.token) as bot:
        calls = [asyncio.ensure_future(bot.approve("Refund?", arguments=number)) for number in range(5)]
        items = await approver.next_items(5)
        await bot.notify("Still here")
    for item in items:
        await approver.answer(item)
    assert [grant.arguments for grant in await asyncio.gather(*calls)] == list(range(5))


@pytest.mark.parametrize(
    "variables",
    [
        {"ALL_PROXY": "socks5h://127.0.0.1:1", "NO_PROXY": "localhost,127.0.0.1"},
        {"all_proxy": "socks5h://127.0.0.1:1"},
        {"NO_PROXY": "localhost,::1/128"},
        {"HTTP_PROXY": "http://[oops", "no_proxy": "[::1]:80, *.a:b ,,"},
    ],
)
async def test_no_setting_keeps_a_client_from_a_loopback_hub(connect, hub, agent, proxies, variables):
    proxies(**variables)
    assert await connect(hub.url, agent.token).graphql("{ viewer { id } }") == {"viewer": {"id": agent.id}}


async def test_only_a_hub_elsewhere_is_reached_through_the_proxy(connect, hub, proxy, agent, proxies):
    proxies(HTTP_PROXY=proxy.url)
    await connect(hub.url, agent.token).checkpoint()
    assert proxy.connections == 0
    await connect("http://hub.invalid", agent.token).checkpoint()
    assert proxy.requests[0].startswith("POST http://hub.invalid/graphql ")


async def test_a_proxy_that_fails_is_named_as_a_cause(connect, proxy, proxies):
    proxies(HTTP_PROXY=f"127.0.0.1:{free_port()}")
    with pytest.raises(Unreachable, match="the proxy"):
        await connect("http://hub.invalid", "token", patience=0).notify("Imported")
    proxies(HTTP_PROXY=proxy.url)
    proxy.faults["postNotice"] = [(407, b"")]
    with pytest.raises(NotConfigured, match="proxy wants a password"):
        await connect("http://hub.invalid", "token").notify("Imported")


@pytest.mark.parametrize(
    "host",
    [
        "localhost",
        "LOCALHOST.",
        "hub.localhost",
        "127.8.0.1",
        "127.1",
        "0.0.0.0",
        "[::1]",
        "[::ffff:127.0.0.1]",
    ],
)
def test_loopback_has_no_proxy(proxies, host):
    proxies(ALL_PROXY=PROXY, HTTP_PROXY=PROXY)
    assert proxy_for(f"http://{host}:8000") is None


@pytest.mark.parametrize(
    ("no_proxy", "exempt", "not_exempt"),
    [
        (" a.test ,  Example.COM ", "hub.example.com", "badexample.com"),
        ("a.test .example.com", "example.com.", "example.com.test"),
        ("*.example.com", "hub.example.com", "localhost.test"),
        ("example.com:443", "example.com", "example.com:8443"),
        ("http://a.test,https://b.test/", "b.test", "a.test"),
        ("::1/128,10.1.2.3/8", "10.9.9.9", "11.0.0.1"),
        ("10.0.0.1:8443,0.2", "10.0.0.1:8443", "10.0.0.2"),
        ("fd00::/8", "[fd12::1]", "[fe00::1]"),
        ("[FD00::1]:8443,fd00::2", "[fd00::1]:8443", "[fd00::1]"),
        ("fd00::2,.,/,[,:", "[fd00:0::2]", "example.com"),
        ("xn--bcher-kva.test", "bücher.test", "bucher.test"),
    ],
)
def test_no_proxy_exempts_what_it_names(proxies, no_proxy, exempt, not_exempt):
    proxies(HTTPS_PROXY=PROXY, NO_PROXY=no_proxy)
    assert (proxy_for(f"https://{exempt}"), proxy_for(f"https://{not_exempt}")) == (None, PROXY)


def test_the_schemes_own_proxy_comes_first_and_a_star_exempts_all(proxies):
    proxies(
        https_proxy=" proxy.invalid:3128 ", HTTPS_PROXY="http://upper.invalid", ALL_PROXY="http://all.invalid"
    )
    assert (proxy_for("https://a.test"), proxy_for("http://a.test")) == (PROXY, "http://all.invalid")
    proxies(no_proxy="b.test, *")
    assert proxy_for("https://a.test") is None


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        ("socks5h://ann:secret@proxy.invalid:1080", "pip install 'httpx[socks]'"),
        ("socks4://ann:secret@proxy.invalid", "not a proxy's address"),
        ("http://ann:secret@proxy.invalid:port", "not a proxy's address"),
        ("http://ann:secret@proxy.invalid:99999", "not a proxy's address"),
        ("http://ann:secret@my proxy", "not a proxy's address"),
        ("http://", "not a proxy's address"),
    ],
)
async def test_a_proxy_that_cannot_be_used_says_what_to_do(connect, proxies, monkeypatch, value, advice):
    monkeypatch.setitem(sys.modules, "socksio", None)
    proxies(ALL_PROXY=value)
    with pytest.raises(NotConfigured, match=r"ALL_PROXY .* add hub\.invalid to NO_PROXY") as caught:
        await connect("https://hub.invalid", "token").checkpoint()
    assert advice in str(caught.value)
    assert "secret" not in str(caught.value)
