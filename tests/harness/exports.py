"""Downloading a workspace's audit trail."""

import csv
import io
import json


def export(team, reader, form, **filter):
    return reader.http.get(f"/v1/workspaces/{team.slug}/audit.{form}", params=filter)


async def lines(team, reader, **filter):
    response = (await export(team, reader, "jsonl", **filter)).raise_for_status()
    return [json.loads(line) for line in response.content.splitlines()]


async def rows(team, reader, **filter):
    response = (await export(team, reader, "csv", **filter)).raise_for_status()
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))
