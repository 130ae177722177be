"""What has reached the stand-ins, told in the terminal and on a page."""

from collections import deque
from datetime import UTC, datetime
from typing import NamedTuple

from jinja2 import Template

_PAGE: Template = Template(
    """<!doctype html>
<html lang="en">
<meta charset="utf-8"><meta name="viewport" content="width=device-width"><meta http-equiv="refresh" content="2">
<title>What has arrived</title><link rel="icon" href="data:,">
<style>
  :root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; }
  body { max-width: 48rem; margin: 3rem auto; padding: 0 1rem; }
  article { border-top: 1px solid #8884; padding: 1rem 0; overflow-wrap: anywhere; }
  pre { white-space: pre-wrap; background: #8881; padding: .75rem; border-radius: .5rem; margin: .5rem 0 0; }
  .quiet { opacity: .72; }
</style>
<h1>What has arrived</h1>
<p class="quiet">The demo's stand-ins took these in place of the real services. Reads are left out.</p>
{% for each in arrivals %}
<article>
  <strong>{{ each.service }}</strong> {{ each.what }} <span class="quiet">at {{ each.time }} UTC</span>
  {% if each.body %}<pre>{{ each.body }}</pre>{% endif %}
</article>
{% else %}
<article>Nothing yet. Approve a card under Sign-offs, and its request appears here.</article>
{% endfor %}
</html>""",
    autoescape=True,
)


class Arrival(NamedTuple):
    service: str
    what: str
    body: str
    time: str


class Arrivals:
    def __init__(self) -> None:
        self._latest: deque[Arrival] = deque(maxlen=100)

    def add(self, service: str, what: str, body: str) -> None:
        self._latest.appendleft(Arrival(service, what, body, f"{datetime.now(UTC):%H:%M:%S}"))
        print(f"Arrived at the stand-in for {service}: {what!r}", flush=True)

    def page(self) -> str:
        return _PAGE.render(arrivals=self._latest.copy())
