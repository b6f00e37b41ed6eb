"""Shorthand for the columns and constraints that many tables have."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import (
    CheckConstraint,
    Column,
    DateTime,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    MetaData,
    Text,
    Uuid,
    column,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_N_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
        "ck": "%(table_name)s_%(constraint_name)s",
    }
)


def required(name: str, *details: Any, **options: Any) -> Column[Any]:
    return Column(name, *details, nullable=False, **options)


def key(name: str) -> Column[Any]:
    return Column(name, Uuid, primary_key=True)


def workspace_key() -> Column[Any]:
    return Column("workspace_id", Uuid, ForeignKey("workspaces.id"), primary_key=True)


def in_workspace(name: str, table: str, **options: Any) -> ForeignKeyConstraint:
    """A foreign key to a row of the same workspace."""
    return ForeignKeyConstraint(["workspace_id", name], [f"{table}.workspace_id", f"{table}.id"], **options)


def actor(name: str) -> Column[Any]:
    return required(name, Uuid, ForeignKey("actors.id"))


def time(name: str) -> Column[Any]:
    return Column(name, DateTime(timezone=True))


def timestamp(name: str) -> Column[Any]:
    """When the row was written."""
    return required(name, DateTime(timezone=True), server_default=text("clock_timestamp()"))


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, postgresql_where=text(where))


def one_of(name: str, values: Iterable[str]) -> CheckConstraint:
    return CheckConstraint(column(name, Text).in_(list(values)), name=name)
