"""Small declarations, so that a test spells out only what it is about."""


def agent(do, trigger=None, *, name="scout", subscriber=None, **declared):
    """An agent with one subscriber, `watch`."""
    watch = {"name": "watch", "trigger": trigger or {"topic": "app.ping"}, "do": do, **(subscriber or {})}
    return {"name": name, "subscribers": [watch], **declared}


def send(url, method="POST", **arguments):
    return {"op": "http/send", "args": {"method": method, "url": url, **arguments}}


def publish(topic="app.done", **arguments):
    return {"op": "event/publish", "args": {"topic": topic, **arguments}}


def rule(outside, signoff="never", **options):
    return {"host": outside.host, "signoff": signoff, **options}


def sender(outside, signoff="never", *, path="/", method="POST", rule_options=None, arguments=None, **declared):
    """An agent that sends each event's data to the outside."""
    do = send(outside.url + path, method, **{"json": "{{ event.data }}", **(arguments or {})})
    return agent(do, outside=[rule(outside, signoff, **(rule_options or {}))], **declared)
