"""The supports of all variables at one point of a program. Branches record changes and never copy it."""

from __future__ import annotations

from exactprob.programs.core.supports import ZERO, Support

# The supports that differ from the current ones on some path, or None if the path cannot be taken.
Changes = dict[str, Support] | None


class Environment:
    def __init__(self) -> None:
        self._supports: dict[str, Support] = {}
        self._trails: list[dict[str, Support]] = [{}]

    def __getitem__(self, name: str) -> Support:
        return self._supports.get(name, ZERO)

    def __setitem__(self, name: str, support: Support) -> None:
        self._trails[-1].setdefault(name, self._supports.get(name, ZERO))
        self._supports[name] = support

    def apply(self, changes: Changes) -> bool:
        """Follow a path, and say whether it can be taken."""
        if changes is None:
            return False
        for name, support in changes.items():
            self[name] = support
        return True

    def begin(self) -> None:
        self._trails.append({})

    def changes(self) -> dict[str, Support]:
        """What has changed since the latest `begin`."""
        return {name: self._supports[name] for name, old in self._trails[-1].items() if self._supports[name] != old}

    def undo(self) -> dict[str, Support]:
        """Go back to the latest `begin`, and return what had changed."""
        changes = self.changes()
        self._supports.update(self._trails.pop())
        return changes


class Merge:
    """The hull of several paths, which leave one by one from a trunk that narrows between them.

    It costs the sum of the changes, and not the number of paths times the number of variables.
    """

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._paths = 0
        self._hulls: dict[str, Support] = {}
        self._paths_counted: dict[str, int] = {}
        environment.begin()

    def _include(self, name: str, support: Support) -> None:
        self._hulls[name] = self._hulls[name].hull(support) if name in self._hulls else support

    def _catch_up(self, name: str) -> None:
        """Count the paths that left the variable as the trunk has it now."""
        if self._paths_counted.get(name, 0) < self._paths:
            self._include(name, self._environment[name])
        self._paths_counted[name] = self._paths

    def leave(self, changes: Changes) -> None:
        if changes is None:
            return
        for name, support in changes.items():
            self._catch_up(name)
            self._include(name, support)
            self._paths_counted[name] += 1
        self._paths += 1

    def narrow(self, changes: Changes) -> bool:
        """Move along the trunk, and say whether it goes on."""
        for name in changes or ():
            self._catch_up(name)
        return self._environment.apply(changes)

    def close(self) -> tuple[Changes, dict[str, Support]]:
        """Go back to the start. Return the hull of the paths that left, and the changes along the trunk."""
        for name in self._paths_counted:
            self._catch_up(name)
        return self._hulls if self._paths else None, self._environment.undo()
