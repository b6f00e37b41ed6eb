"""Calling the hub over HTTP, as any outside program does."""

from dataclasses import dataclass, field
from typing import Any

import httpx


class Refused(Exception):
    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(error["message"])
        self.code: str = error["extensions"]["code"]


@dataclass(frozen=True, slots=True)
class Client:
    http: httpx.AsyncClient
    token: str = field(repr=False)

    async def call(self, document: str, /, **variables: object) -> Any:
        """The value of the document's one field."""
        response = await self.http.post(
            "/graphql",
            json={"query": document, "variables": variables},
            headers={"Authorization": f"Bearer {self.token}"},
        )
        result = response.json()
        if result.get("errors"):
            raise Refused(result["errors"][0])
        [value] = result["data"].values()
        return value
