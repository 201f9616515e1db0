"""Loads models through transformers with no output and no background traffic."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import transformers


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hold back the reports and bars that transformers prints while it loads a model."""
    # Without this, a Hub model that has only a .bin file starts a thread, which downloads it again
    # and may post its id to a conversion service. The thread outlives the load, and so must this.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
