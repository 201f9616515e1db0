"""Downloads from the Hugging Face Hub. A model is named `owner/model` or `owner/model@revision`.

The Hub's client is slow to import, so it is imported only when a function here is called.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mtgauge.core.errors import ModelError, first_line

NAME_A_FOLDER = "name a folder that holds the model"


def download(model: str, file: str, alternative: str = NAME_A_FOLDER) -> Path:
    """Return the local path of one of a model's files, which is downloaded if need be.

    `alternative` ends the message of a failure: it says how to do without the download.
    """
    import huggingface_hub

    with _explained(model, alternative) as (repository, revision):
        return Path(huggingface_hub.hf_hub_download(repository, file, revision=revision))


def download_folder(model: str, patterns: Sequence[str]) -> Path:
    """Return the local folder of a model, with each file whose name matches a glob pattern."""
    import huggingface_hub

    with _explained(model, NAME_A_FOLDER) as (repository, revision):
        return Path(
            huggingface_hub.snapshot_download(
                repository, revision=revision, allow_patterns=list(patterns)
            )
        )


def downloaded(model: str, file: str) -> Path | None:
    """Return the local path of a file that was downloaded before, or None. Nothing is sent.

    A caller that prefers this copy keeps its stored results when the Hub gets a new revision.
    """
    import huggingface_hub

    with _explained(model, NAME_A_FOLDER) as (repository, revision):
        path = huggingface_hub.try_to_load_from_cache(repository, file, revision=revision)
    return Path(path) if isinstance(path, str) else None


@contextmanager
def _explained(model: str, alternative: str) -> Iterator[tuple[str, str | None]]:
    """Yield the model's repository and revision, and turn any failure into a `ModelError`."""
    from huggingface_hub.errors import GatedRepoError

    repository, _, revision = model.partition("@")
    try:
        yield repository, revision or None
    except GatedRepoError as error:
        raise ModelError(
            f"{repository} is gated. Accept its licence at https://huggingface.co/{repository} "
            f"and log in with `hf auth login`, or {alternative}."
        ) from error
    except Exception as error:  # The client raises errors of its own and of its HTTP library.
        reason = first_line(error)
        raise ModelError(
            f"'{model}' is neither a folder nor a model that can be downloaded from the Hugging "
            f"Face Hub: {reason}. Check the name, the connection and, for a gated model, "
            f"`hf auth login`. Or {alternative}."
        ) from error
