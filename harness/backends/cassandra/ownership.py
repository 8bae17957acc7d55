"""What a run creates is marked as its own, and only what is marked is ever dropped."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from cassandra.metadata import protect_name

from harness.backends.cassandra.ddl import SchemaEditor
from harness.backends.cassandra.failures import PermissionMissing, TargetLimited
from harness.backends.cassandra.marks import Marks, MarkTable
from harness.backends.cassandra.schema import SchemaObject
from harness.backends.cassandra.settings import CassandraSettings
from harness.errors import BadInput, HarnessError, RequestFailed, TargetFailed
from harness.target import Owned

_USE_EXISTING = "run in an existing keyspace: add keyspace=NAME to the target's URL"


class CqlOwnership:
    def __init__(self, editor: SchemaEditor, settings: CassandraSettings) -> None:
        self._editor = editor
        self._settings = settings
        self._marks = Marks(editor)
        # What this process has made is removed even if its mark was never written, or cannot be read.
        self._made: dict[Owned, list[SchemaObject]] = {}

    def create_keyspace(self, name: str, run: str) -> None:
        if self._editor.service == "astra":
            raise BadInput(f"Astra DB does not let CQL create keyspaces, so {_USE_EXISTING}.")
        exists = BadInput(f"The keyspace {name} exists already. Remove it, or use another name.")
        if self._editor.has_keyspace(name):
            raise exists
        owned, replication = Owned(name, run), self._editor.replication(self._settings.replication)
        try:
            with self._making(owned):
                self._editor.create_keyspace(name, replication)
        except PermissionMissing as error:
            raise PermissionMissing(f"{error} Or {_USE_EXISTING}.") from None
        except RequestFailed as error:
            if error.kind == "conflict":
                raise exists from None
            raise
        try:
            self._mark(owned)
        except RequestFailed as error:
            if error.kind == "unavailable":
                raise BadInput(
                    f"Too few nodes are up for the replication {replication}. "
                    "Start them, or lower `replication` in the target's URL."
                ) from None
            raise

    def claim(self, keyspace: str, run: str, objects: Sequence[SchemaObject]) -> None:
        """Lists tables and types of an existing keyspace as the run's, before they are created."""
        if not self._editor.has_keyspace(keyspace):
            raise BadInput(
                f"The target has no keyspace {keyspace}. Create it, or correct keyspace= in the target's "
                "URL: upper and lower case differ."
            )
        mark = MarkTable.within(keyspace, run)
        owned = Owned(mark.name, run)
        names = {each.name for each in objects}
        if owned not in self._made:
            names.add(mark.table)
        taken = names & self._editor.names_in(keyspace)
        if taken:
            raise BadInput(f"{keyspace}.{min(taken)} exists already. Run it again, to get other names.")
        if owned not in self._made:
            self._made[owned] = []
            self._mark(owned)
        listed = self._made[owned]
        for each in objects:
            self._marks.add(mark, each, len(listed))
            listed.append(each)

    def existing_keyspace_of(self, run: str) -> str | None:
        """The keyspace that the run's tables are in, unless it made its own."""
        for keyspace, table in self._editor.tables():
            if table == MarkTable.within(keyspace, run).table:
                return keyspace
        return None

    def owned(self) -> list[Owned]:
        """With `keyspace` in the URL, only what is in that keyspace."""
        found = []
        for keyspace, table in sorted(self._editor.tables()):
            mark = MarkTable(keyspace, table)
            elsewhere = self._settings.keyspace and (
                mark.whole_keyspace or keyspace != self._settings.keyspace
            )
            if MarkTable.is_named(table) and not elsewhere:
                found.append(self._listed(mark))
        return list(dict.fromkeys([*filter(None, found), *self._made]))

    def touch(self, owned: Owned) -> None:
        self._marks.touch(MarkTable.of(owned))

    def drop(self, owned: Owned) -> None:
        mark = MarkTable.of(owned)
        keyspace = protect_name(mark.keyspace)
        if not self._exists(mark):
            self._made.pop(owned, None)
            return
        if owned not in self._made and self._marks.owner(mark) != owned:
            raise TargetFailed(f"{owned.name} lacks the mark of run {owned.run}, so it was kept.")
        if mark.whole_keyspace:
            self._editor.define(f"DROP KEYSPACE IF EXISTS {keyspace}")
        else:
            objects = self._made[owned] if owned in self._made else self._marks.objects(mark)
            present = self._editor.names_in(mark.keyspace)
            drops = [
                f"DROP {each.kind} IF EXISTS {keyspace}.{protect_name(each.name)}"
                for each in reversed(objects)
                if each.name in present and each.name.startswith(f"nh_{owned.run}_")
            ]
            # The mark goes last, so that `clean` finds whatever a failure leaves.
            self._editor.define(*drops, f"DROP TABLE IF EXISTS {mark.cql}")
        self._made.pop(owned, None)

    def _exists(self, mark: MarkTable) -> bool:
        if mark.whole_keyspace:
            return self._editor.has_keyspace(mark.keyspace)
        return (mark.keyspace, mark.table) in self._editor.tables()

    def _listed(self, mark: MarkTable) -> Owned | None:
        """A mark that cannot be read is listed by its name. `drop` then keeps it, and says why."""
        try:
            return self._marks.owner(mark)
        except TargetFailed as error:
            if isinstance(error, RequestFailed) and error.transient:
                raise
            return Owned(mark.name, mark.run_by_name) if mark.run_by_name else None

    @contextmanager
    def _making(self, owned: Owned) -> Iterator[None]:
        """After a timeout or a lost connection it may exist, so only a refusal makes it not ours."""
        self._made[owned] = []
        try:
            yield
        except (RequestFailed, PermissionMissing, TargetLimited) as error:
            if not (isinstance(error, RequestFailed) and error.transient):
                del self._made[owned]
            raise

    def _mark(self, owned: Owned) -> None:
        mark = MarkTable.of(owned)
        try:
            self._marks.create(mark, owned.run)
        except BaseException:
            # Without its mark `clean` would never find it. If this fails too, the run's clean-up names it.
            with suppress(HarnessError):
                self.drop(owned)
            raise
        if self._editor.service != "cosmos" or self._settings.consistency:
            return
        refusal = self._marks.quorum_refusal(mark)
        if refusal:
            raise BadInput(
                f"The account refuses reads at LOCAL_QUORUM: {refusal}. Set its default consistency to "
                "Strong, or add consistency=eventual to the target's URL to measure every read at LOCAL_ONE."
            )
