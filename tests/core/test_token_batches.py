import random
from itertools import pairwise

import pytest

from mtgauge.models.batching import token_batches


@pytest.mark.parametrize("padded", [False, True])
def test_batches_keep_the_order_and_are_as_full_as_the_limits_allow(padded):
    generator = random.Random(0)
    items = [(generator.randint(1, 3), generator.randint(1, 40)) for _ in range(500)]

    def fits(batch):
        rows = sum(count for count, _ in batch)
        longest = max(length for _, length in batch)
        tokens = rows * longest if padded else sum(count * length for count, length in batch)
        return rows <= 6 and tokens <= 100

    batches = list(token_batches(items, lambda i: i[1], 100, 6, lambda i: i[0], padded))
    assert [item for batch in batches for item in batch] == items
    assert all(len(batch) == 1 or fits(batch) for batch in batches)
    assert not any(fits([*batch, following[0]]) for batch, following in pairwise(batches))
