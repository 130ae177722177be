"""A scripted person, who decides sign-offs and settles each unknown send by asking the receiver."""

from chaos import workload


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
        for card in cards:
            action = workload.action_on(card)
            self._receiver.heard_of.add(action.title)
            if card["kind"] == "unknown":
                self._settle(card, action)
            elif workload.is_to_be_rejected(action.title):
                self._say("signoff/reject", card)
            else:
                self._receiver.approved.add(action)
                self._say("signoff/approve", card)

    @property
    def is_waiting_for_a_restart(self):
        return any(map(self._may_be_sending, list(self._suspects.values())))

    def _settle(self, card, action):
        """A request that a frozen node had begun may land at any time, so "no" is certain only once that is dead."""
        suspects = self._suspects.get(card["id"])
        may_resend = suspects is not None and not self._may_be_sending(suspects)
        if action not in self._receiver.arrivals and (suspects is None or may_resend):
            self._receiver.catch_up()
        if action in self._receiver.arrivals:
            if suspects:
                self.late.add(action)
            self._say("signoff/settle", card, outcome="arrived")
        elif may_resend:
            self._say("signoff/settle", card, outcome="resend")
        else:
            self._suspects.setdefault(card["id"], self._fleet.processes)

    def _may_be_sending(self, suspects):
        return bool(suspects & self._fleet.processes)

    def _say(self, op, card, **arguments):
        response = self._fleet.request(op, {"id": card["id"], **arguments})
        # An earlier try may have been taken, and not answered.
        assert response.status_code == 200 or "already decided" in response.text, response.text
