"""Several servers on one PostgreSQL database, in this process and on one clock."""

from contextlib import ExitStack
from datetime import timedelta

from support.servers import Clock, InProcess
from support.waiting import eventually

SECRET_KEY = "a key that every node is given, and no other"


class Nodes:
    def __init__(self, folder, database_url):
        self.clock = Clock()
        self._folder, self._database_url = folder, database_url
        self._started = []

    def start(self, **settings):
        home = self._folder / f"node-{len(self._started)}"
        node = InProcess(home, **{"database_url": self._database_url, "secret_key": SECRET_KEY} | settings)
        node.clock = self.clock
        self._started.append(node)
        node.start()
        eventually(lambda: all(node.engine.node.key in each.engine.lease.nodes for each in self.running), "a roll call")
        return node

    @property
    def running(self):
        return [each for each in self._started if hasattr(each, "engine") and each.engine.dispatcher.open]

    def advance(self, **length):
        """Move the clock, and have every running node do what has become due."""
        self.clock.now += timedelta(**length)
        for node in self.running:
            node.advance()

    def stop(self):
        with ExitStack() as stack:
            for node in self._started:
                stack.callback(node.stop)
