"""Chores: work that one node does for all, such as a poll's look. A dead node's chores come free."""

from wakeful.engine.commit import Commit
from wakeful.engine.service import Service
from wakeful.store.nodes import Chore


class Chores(Service):
    """Ask `holds` in the commit that saves a chore's result: a node that was frozen may have lost it."""

    mirrors = (Chore,)

    def load(self, commit: Commit) -> None:
        self._holders = {each.name: each.node for each in commit.rows(Chore) if each.node}

    @property
    def nodes_at_work(self) -> set[str]:
        return set(self._holders.values())

    def holder(self, name: str) -> str | None:
        """The key of the node that has it. Only in the writer is the answer certain."""
        return self._holders.get(name)

    def holds(self, name: str) -> bool:
        return self.holder(name) == self.engine.node.key

    def claim(self, commit: Commit, name: str) -> bool:
        """Take it if it is free. True if this node now holds it."""
        if self.holder(name) is None:
            self._give(commit, name, self.engine.node.key)
        return self.holds(name)

    def release(self, commit: Commit, name: str) -> None:
        if self.holds(name):
            self._give(commit, name, None)

    def take_over(self, commit: Commit) -> None:
        alive = self.engine.lease.alive(commit)
        free = [each for each in commit.rows(Chore) if each.node not in alive]
        commit.delete(*free)
        for chore in free:
            commit.keep(self._holders, chore.name, None)

    def _give(self, commit: Commit, name: str, node: str | None) -> None:
        (commit.get(Chore, name) or commit.add(Chore(name=name))).node = node
        commit.keep(self._holders, name, node)
