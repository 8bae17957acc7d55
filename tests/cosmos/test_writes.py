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
    batches = list(writes.BATCH.split(encoded, lambda write: writes.batch_size([write])))
    assert [write for batch in batches for write in batch] == encoded

    def fits(batch, spare_bytes=0):
        size = len(b"[%b]" % b",".join(write.batch_entry() for write in batch))
        return len(batch) <= 100 and size + spare_bytes * len(batch) <= 2_000_000

    assert all(map(fits, batches))
    # An entry's envelope is allowed for by a bound, which is up to 60 bytes too large.
    assert not any(fits([*batch, after[0]], spare_bytes=60) for batch, after in pairwise(batches))
