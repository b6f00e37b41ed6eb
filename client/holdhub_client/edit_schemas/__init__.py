"""The JSON Schema that an edit must fit, so that the hub refuses a bad one while it can still be mended."""

from holdhub_client.edit_schemas.building import with_schema
from holdhub_client.edit_schemas.obtaining import obtain

__all__ = ["obtain", "with_schema"]
