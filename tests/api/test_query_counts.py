"""What the calls that agents make at every checkpoint cost the database."""

from tests.harness import Proxy, serving


async def test_a_verdict_costs_one_query_beyond_authentication(database):
    async with Proxy(database) as proxy, serving(database, HUB_DATABASE_URL=proxy.url) as hub:
        agent = await (await hub.team()).agent()

        async def cost(query, expected):
            async def once():
                before = proxy.statements
                assert await agent.graphql(query) == expected
                return proxy.statements - before

            # The least of a few tries leaves out what a new connection or a background check sends.
            return min([await once() for _ in range(10)])

        async def verdict_cost(kind, *reasons):
            expected = {"verdict": {"kind": kind, "holds": [{"reason": reason} for reason in reasons]}}
            return await cost('{ verdict(session: "chat") { kind holds { reason } } }', expected)

        authentication = await cost("{ viewer { id } }", {"viewer": {"id": agent.id}})
        assert authentication == 1

        assert await verdict_cost("PROCEED") == authentication + 1

        await agent.ask("May I?", session="chat")
        assert await verdict_cost("SUSPENDED", "May I?") == authentication + 1

        stop = {"scope": "AGENT", "agentId": agent.id, "strength": "STOPPED", "reason": "Enough"}
        await hub.operator.call("takeHold", input=stop)
        assert await verdict_cost("STOPPED", "Enough", "May I?") == authentication + 1


async def test_an_answer_takes_five_round_trips_and_one_to_read_its_item(database):
    async with Proxy(database) as proxy, serving(database, HUB_DATABASE_URL=proxy.url) as hub:
        team = await hub.team()
        agent, person = await team.agent(), await team.person()

        async def cost():
            item = await agent.ask()
            before = proxy.statements
            await person.answer(item)
            return proxy.statements - before

        assert min([await cost() for _ in range(10)]) == 6
