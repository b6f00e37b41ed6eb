"""Models whose schemas the tests of forms generate."""

import json
import subprocess
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from scripts import client_js
from scripts.node import install_packages, node


class Currency(StrEnum):
    EUR = "EUR"
    NOK = "NOK"


class Region(StrEnum):
    EU = "eu-west"


class Line(BaseModel):
    sku: str
    count: int = Field(1, gt=0)


class Address(BaseModel):
    city: str = "Oslo"


class Card(BaseModel):
    by: Literal["card"]
    last: str


class Invoice(BaseModel):
    by: Literal["invoice"]
    days: int = Field(le=60)


class Step(BaseModel):
    name: str
    then: "Step | None" = None


class Order(BaseModel):
    kind: Literal["order"]
    number: int
    price: Decimal = Field(description="Without <b>tax</b>")
    from_currency: Currency
    to_currency: Currency
    lines: list[Line]
    tags: list[str]
    stock: dict[str, int]
    spot: tuple[float, str]
    pay: Annotated[Card | Invoice, Field(discriminator="by")]
    step: Step
    reference: str | None
    remark: str
    due: date
    opens: time
    lasts: timedelta
    extras: set[Literal["wrap", "rush"]] = set()
    closes: time = time(17)
    sent: datetime | None = None
    gift: bool | None = None
    limit: int | None = 100
    address: Address | None = None
    region: Region | None = None


def zod_trip(*answer):
    """The schema that zod generates or, given an answer's text, what zod parses it to."""
    install_packages(client_js.SDKS)
    command = node(Path(__file__).with_name("zod_trip.mjs"), *answer)
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
