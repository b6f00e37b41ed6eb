"""`hold watch`: the feed, as it grows."""

import math

import click

from holdhub_client.cli import finding, items, output
from holdhub_client.cli.signin import as_person
from holdhub_client.documents import document

_WAIT = 50


@click.command()
@click.option("--after", metavar="CURSOR", help="Start after this event's cursor. Default: from now on.")
@output.json_option
def watch(after: str | None) -> None:
    """Print each event as it happens. It keeps retrying while the hub is unreachable."""
    if after is None:
        query = document("NewestCursor")
        after = as_person().graphql(query, repeatable=True)["events"]["pageInfo"]["endCursor"]
    hub = as_person(patience=math.inf)
    output.note("Watching. Ctrl-C ends it.")
    query = document("NextEvents")
    while True:
        page = hub.graphql(query, {"after": after, "wait": _WAIT}, repeatable=True, wait=_WAIT)["events"]
        for event in page["nodes"]:
            item = finding.short(event["item"]["id"]) if event["item"] else ""
            text = event["summary"]
            if event["kind"] == "notice.posted":  # Its summary is all the agent's own words.
                text = f"Notice from {event['actor']['name']}: {text}"
            output.result(event, [f"{items.moment(event['at'])}  {item:8}  {text}"])
            after = event["cursor"]
