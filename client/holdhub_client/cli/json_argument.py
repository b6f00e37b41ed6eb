"""JSON on the command line."""

from pathlib import Path

from holdhub_client import exact_json


def json_text(given: str) -> str:
    """The text itself or, after an @, a file's."""
    try:
        text = Path(given[1:]).expanduser().read_text("utf-8-sig") if given.startswith("@") else given
        value = exact_json.loads(text)
        exact_json.dumps(value)  # Python reads NaN, which is not JSON.
    except OSError as error:
        raise ValueError(f"Cannot read {given[1:]!r}: {error.strerror}.") from error
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"This is not JSON ({error}). Give JSON, or @FILE.") from error
    if value is None:  # The API would treat it as omitted.
        raise ValueError("null is not allowed here. Give a value, or leave the option out.")
    return text
