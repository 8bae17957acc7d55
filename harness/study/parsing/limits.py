"""The most that a study may ask for. Each is far above real use, and is listed in docs/study.md."""

FILE_BYTES = 2 * 1024 * 1024
NODES = 400_000  # keys and values, with every alias written out
DEPTH = 40  # of lists and mappings
NAME = 200  # characters
STEPS = 8  # in a path, and levels of `with`
ENTITIES = 1000
FIELDS = 500  # of one entity
KEY_ATTRIBUTES = 16
COLUMNS = 100_000  # of all reads and collections together
RECORDS = 100_000_000  # in a run
ITEMS = 100_000  # of a list, a set or a map
RECORD_BYTES = 16 * 1024 * 1024
FORMULA = 100  # names, numbers and signs
VALUES = 1000  # that one test lists
SLOTS = 1000  # of one counter
FAULTS = 50  # shown at once
