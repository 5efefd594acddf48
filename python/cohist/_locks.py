import os
import threading
import weakref


class Lock:
    """Re-entrant, and free again in a child of fork, where its holder no longer exists."""

    def __init__(self) -> None:
        self.inner = threading.RLock()
        _locks.add(self)


def _renew_locks() -> None:
    for lock in _locks:
        lock.inner = threading.RLock()


_locks: weakref.WeakSet[Lock] = weakref.WeakSet()
os.register_at_fork(after_in_child=_renew_locks)
