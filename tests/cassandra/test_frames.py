"""Our frames are, byte for byte, those that the driver would send."""

from cassandra.protocol import BatchMessage, ExecuteMessage
from cassandra.query import UNSET_VALUE, BatchType
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.backends.cassandra.frames import EncodedValues, Execute, ExecuteBatch
from harness.backends.cassandra.internals import VERSION, encode

ids = st.binary(min_size=16, max_size=16)
values = st.lists(st.one_of(st.binary(max_size=300), st.sampled_from([None, UNSET_VALUE])), max_size=6)
serials = st.sampled_from([None, 9])
timestamps = st.integers(1, 2**62)
quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)


def drivers(message):
    return encode(message, 7, VERSION, None, False)


@quick
@given(ids, values, st.none() | st.binary(min_size=1))
def test_a_read(id, cells, paging_state):
    ours = Execute.read(id, EncodedValues(cells), 6, 5000)
    ours.paging_state = paging_state
    assert ours.frame(7) == drivers(ExecuteMessage(id, cells, 6, fetch_size=5000, paging_state=paging_state))


@quick
@given(ids, values, serials, timestamps)
def test_a_write(id, cells, serial, timestamp):
    encoded = EncodedValues(cells)
    theirs = ExecuteMessage(id, cells, 6, serial, timestamp=timestamp)
    assert Execute.write(id, encoded, 6, serial, timestamp).frame(7) == drivers(theirs)
    assert encoded.size == sum(len(cell) for cell in cells if isinstance(cell, bytes))


@quick
@given(
    st.sampled_from(["LOGGED", "UNLOGGED", "COUNTER"]), st.lists(st.tuples(ids, values)), serials, timestamps
)
def test_a_batch(kind, writes, serial, timestamp):
    kind = getattr(BatchType, kind)
    ours = ExecuteBatch(kind, [(id, EncodedValues(cells)) for id, cells in writes], 6, serial, timestamp)
    assert ours.frame(7) == drivers(
        BatchMessage(kind, [(True, *each) for each in writes], 6, serial, timestamp)
    )
