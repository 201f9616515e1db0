"""Groups a model's inputs into batches that stay within a budget of tokens."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def token_batches(
    items: Iterable[T],
    length: Callable[[T], int],
    max_tokens: int | None,
    max_rows: int | None,
    rows: Callable[[T], int] = lambda _: 1,
    padded: bool = False,
) -> Iterator[list[T]]:
    """Yield the items in order, in batches that are as large as both limits allow.

    An item takes `rows` rows of `length` tokens. In a `padded` batch, every row costs as much as
    the longest. A limit may be None, and an item that is over one gets a batch of its own.
    """
    batch: list[T] = []
    height = width = tokens = 0
    for item in items:
        more_rows, size = rows(item), length(item)
        height, width, tokens = height + more_rows, max(width, size), tokens + more_rows * size
        cost = height * width if padded else tokens
        if batch and ((max_rows and height > max_rows) or (max_tokens and cost > max_tokens)):
            yield batch
            batch, height, width, tokens = [], more_rows, size, more_rows * size
        batch.append(item)
    if batch:
        yield batch
