"""A scripted person, who decides sign-offs and settles each unknown send by asking the receiver."""

from concurrent.futures import ThreadPoolExecutor

from chaos import workload

_AT_ONCE = 16


class Person:
    def __init__(self, fleet, receiver):
        self.late = set()
        """The actions that arrived only after their card had asked whether they did."""
        self._fleet, self._receiver = fleet, receiver
        self._suspects = {}
        """By card, the processes that might yet be sending it."""

    def look(self):
        cards = self._fleet.all("signoff", "status = 'open'")
        self._suspects = {card["id"]: self._suspects[card["id"]] for card in cards if card["id"] in self._suspects}
        alive = self._fleet.processes
        if any(card["kind"] == "unknown" for card in cards):
            self._receiver.catch_up()
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(lambda card: self._decide(card, alive), cards))

    @property
    def is_waiting_for_a_restart(self):
        return any(each & self._fleet.processes for each in list(self._suspects.values()))

    def _decide(self, card, alive):
        action = workload.action_on(card)
        if card["kind"] == "unknown":
            self._settle(card, action, alive)
        elif workload.is_to_be_rejected(action.title):
            self._say("signoff/reject", card)
        else:
            self._receiver.approved.add(action)
            self._say("signoff/approve", card)
        self._receiver.heard_of.add(action.title)

    def _settle(self, card, action, alive):
        """A request that a frozen node had begun may land at any time, so "no" is certain only once that is dead."""
        if action in self._receiver.arrivals:
            if card["id"] in self._suspects:
                self.late.add(action)
            self._say("signoff/settle", card, outcome="arrived")
        elif not self._suspects.setdefault(card["id"], alive) & alive:
            self._say("signoff/settle", card, outcome="resend")

    def _say(self, op, card, **arguments):
        response = self._fleet.request(op, {"id": card["id"], **arguments})
        # An earlier try may have been taken, and not answered.
        assert response.status_code == 200 or "already decided" in response.text, response.text
