"""Users for plain Locust: `from harness.scenarios import CassandraUser, CosmosUser, StudyUser`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.scenarios.users import CassandraUser, CosmosUser, StudyUser

__all__ = ["CassandraUser", "CosmosUser", "StudyUser"]


def __getattr__(name: str) -> Any:
    """Imports on use, because Locust patches its process, and the command line needs `loads`."""
    if name not in __all__:
        raise AttributeError(name)
    from harness.scenarios import hooks, users  # noqa: F401 (importing the hooks registers them)

    return getattr(users, name)
