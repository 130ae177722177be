"""What a storm does to the servers and their database. Each blow ends with everything running again."""

import time
from functools import partial

from chaos import tampering
from chaos.fleet import PATIENCE_SECONDS
from support.waiting import eventually


class Blows:
    def __init__(self, fleet, chance, cluster=None, lease=None):
        self.seconds_to_move = []
        """From each loss of a node until none of its runs was left."""
        self._fleet, self._chance, self._cluster, self._lease = fleet, chance, cluster, lease

    def plan(self, count):
        """As many of each kind as can be, in a random order."""
        kinds = [self.kill]
        if self._cluster:
            kinds += [
                self.kill_and_leave_dead,
                self.freeze_briefly,
                self.freeze_past_the_lease,
                self.freeze_briefly_in_its_turn,
                self.freeze_past_the_lease_in_its_turn,
                self.restart_the_database,
                self.crash_the_database,
                self.lose_answers_to_commits,
                self.kill,
            ]
        return self._chance.sample([kinds[at % len(kinds)] for at in range(count)], count)

    def kill(self):
        self._fleet.restart(self._victim())

    def kill_and_leave_dead(self):
        with self._fleet.without(node := self._victim()):
            node.kill()
            self._await_its_tasks_moving()
            self._fleet.start(node)

    def freeze_briefly(self):
        self._freeze(in_its_turn=False, past_the_lease=False)

    def freeze_past_the_lease(self):
        self._freeze(in_its_turn=False, past_the_lease=True)

    def freeze_briefly_in_its_turn(self):
        self._freeze(in_its_turn=True, past_the_lease=False)

    def freeze_past_the_lease_in_its_turn(self):
        self._freeze(in_its_turn=True, past_the_lease=True)

    def restart_the_database(self):
        self._cluster.stop("fast")
        self._cluster.start()

    def crash_the_database(self):
        self._cluster.stop("immediate")
        time.sleep(self._lease * self._chance.uniform(0, 1.5))
        self._cluster.start()

    def lose_answers_to_commits(self):
        fates = iter([self._chance.random() < 0.3 for _ in range(40)])
        self._victim().tamper(partial(tampering.lose_answers, partial(next, fates, False)))

    def _victim(self):
        return self._chance.choice(self._fleet.nodes)

    def _freeze(self, *, in_its_turn, past_the_lease):
        leases = self._chance.uniform(*((1, 1.4) if past_the_lease else (0.05, 0.5)))
        with self._fleet.without(node := self._victim()):
            if in_its_turn:
                node.tamper(tampering.freeze_in_its_turn)
            else:
                node.freeze()
            node.await_freezing()
            until = time.monotonic() + leases * self._lease
            if past_the_lease:
                self._await_its_tasks_moving()
            time.sleep(max(0, until - time.monotonic()))
            node.thaw()

    def _await_its_tasks_moving(self):
        def runs():
            return {(task["id"], task["run"]) for task in self._fleet.all("task", "status = 'running'")}

        began, under_way = time.monotonic(), runs()
        eventually(lambda: not under_way & runs(), "a lost node's tasks to move", PATIENCE_SECONDS)
        self.seconds_to_move.append(time.monotonic() - began)
