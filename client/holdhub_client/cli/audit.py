"""`hold audit`: a workspace's whole history."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import quote

import click
import httpx

from holdhub_client import errors
from holdhub_client.cli import output
from holdhub_client.cli.signin import own_token
from holdhub_client.connections import endpoint, http_options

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
def audit(workspace: str, form: str) -> None:
    """Print a workspace's audit trail, oldest first. For its managers."""
    with _download(f"v1/workspaces/{quote(workspace.strip(), safe='')}/audit.{form}") as response:
        if sys.stdout.isatty():
            output.write(response.iter_lines())
        else:  # A file or pipe gets the exact bytes.
            sys.stdout.buffer.writelines(response.iter_bytes())


@contextmanager
def _download(path: str) -> Iterator[httpx.Response]:
    headers = {"Authorization": f"Bearer {own_token()}"}
    url = endpoint().join(path)
    try:
        with httpx.stream(
            "GET", url, headers=headers, timeout=_TIMEOUT_SECONDS, **http_options(url)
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
