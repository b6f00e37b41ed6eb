"""What the hub's processes log, and in what form."""

import logging


def configure() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("holdhub").setLevel(logging.INFO)
