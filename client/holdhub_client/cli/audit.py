"""`hold audit`: a workspace's history."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from urllib.parse import quote

import click
import httpx

from holdhub_client import errors
from holdhub_client.cli import finding, output
from holdhub_client.cli.signin import as_person, own_token
from holdhub_client.connections import endpoint, http_options
from holdhub_client.documents import document

_TIMEOUT_SECONDS = 60


@click.command()
@click.argument("workspace")
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "csv"], case_sensitive=False),
    default="jsonl",
    help="Default: jsonl.",
)
@click.option("--search", metavar="WORDS", help="Only events that have all these words, or whose item does.")
@click.option("--since", metavar="DATE", help="From this day or time on. In UTC, unless it has an offset.")
@click.option("--until", metavar="DATE", help="Up to the end of this day, or before this time.")
@click.option("--outcome", help="Only the events of items that ended so, such as edited, failed or denied.")
@click.option("--tool", help="Only the events of this tool's items.")
@click.option("--agent", help="Only events about this agent or its items, by name or id.")
@click.option("--person", help="Only what this person did, by name or id.")
def audit(workspace: str, form: str, agent: str | None, person: str | None, **filters: str | None) -> None:
    """Print a workspace's audit trail, oldest first. For its managers."""
    if agent is not None or person is not None:
        choices = as_person().graphql(document("AuditActors"), {"slug": workspace}, repeatable=True)
        actors = choices["workspace"]["auditFilterChoices"]
        filters |= {"agentId": _id_of(agent, actors["agents"]), "personId": _id_of(person, actors["people"])}
    query = {name: value for name, value in filters.items() if value is not None}
    with _download(f"v1/workspaces/{quote(workspace.strip(), safe='')}/audit.{form}", query) as response:
        if sys.stdout.isatty():
            output.write(response.iter_lines())
        else:  # A file or pipe gets the exact bytes.
            sys.stdout.buffer.writelines(response.iter_bytes())


def _id_of(given: str | None, actors: list[dict[str, str]]) -> str | None:
    if given is None:
        return None
    match [actor["id"] for actor in actors if finding.names(given, actor)]:
        case [only]:
            return only
        case []:
            raise errors.NotFound(f"Nobody in this audit trail is called {given!r}.")
        case several:
            raise errors.InvalidInput(f"Several are called {given!r}. Give one of: {', '.join(several)}.")


@contextmanager
def _download(path: str, query: Mapping[str, str]) -> Iterator[httpx.Response]:
    headers = {"Authorization": f"Bearer {own_token()}"}
    url = endpoint().join(path)
    try:
        with httpx.stream(
            "GET", url, params=query, headers=headers, timeout=_TIMEOUT_SECONDS, **http_options(url)
        ) as response:
            if response.status_code != 200:
                raise _refusal(response)
            yield response
    except httpx.RequestError as error:
        raise errors.Unreachable(
            f"The hub did not send the whole trail ({type(error).__name__}). Check HUB_URL, and try again."
        ) from error


def _refusal(response: httpx.Response) -> errors.HubError:
    response.read()
    with suppress(ValueError):
        match response.json():
            case {"error": {"code": str(), "message": message} as details}:
                return errors.refusal({"message": message, "extensions": details})
    kind = errors.Unreachable if response.is_server_error else errors.NotFound
    return kind(f"Could not get the audit trail: the hub's address answered {response.status_code}.")
