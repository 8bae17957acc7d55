from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.backends.cosmos import writes


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.sampled_from([0, 19_900, 999_930]), st.integers(1, 3)), max_size=4),
    st.integers(0, 210),
)
def test_batches_keep_order_and_limits_and_waste_no_room(runs, small):
    sizes = [size for size, count in runs for _ in range(count)] + [19_950] * small
    items = [writes.Upsert({"id": str(i), "text": "x" * size}) for i, size in enumerate(sizes)]
    encoded = list(writes.encode(items))
    batches = list(writes.batches(encoded))
    assert [write for batch in batches for write, _ in batch] == encoded

    def fits(batch):
        size = len(b"[%b]" % b",".join(entry for _, entry in batch))
        return len(batch) <= writes.MAX_BATCH_OPERATIONS and size <= writes.MAX_BATCH_BYTES

    assert all(map(fits, batches))
    assert not any(fits([*batch, after[0]]) for batch, after in pairwise(batches))
