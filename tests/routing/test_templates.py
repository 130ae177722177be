import re

import pytest

from wakeful.engine.routing.jinja import TemplateError
from wakeful.engine.routing.templates import check, holds, render, render_url

DATA = {"p": 8, "ok": False, "tags": ["a"], "x": None, "items": [{"n": 2}, {"n": 1}], "text": "{{ 7*7 }} {% if %}"}


def fill(template, filler=render, **data):
    check(template)
    return filler(template, {"event": {"data": DATA | data}})


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("{{ event.data.p }}", 8),
        ("{{ event.data.ok }}", False),
        ("{{ event.data.tags }}", ["a"]),
        ("{{ event.data.x }}", None),
        ("level {{ event.data.p }}", "level 8"),
        ("{{ event.data.ok }} {{ event.data.x }} {{ event.data.tags }}", 'false null ["a"]'),
        ("{{ event.data.text }}", DATA["text"]),
        ("{{ event.data.items[0].n }}", 2),
        ("{{ event.data.no.such | default('none') }}", "none"),
        ("{{ event.data.items | map(attribute='n') | sort | join('+') }}", "1+2"),
        ("{{ event.data.items | selectattr('n', 'odd') | list }}", [{"n": 1}]),
        ("{{ (event.data.p / 3) | round(2) }}", 2.67),
        ("{{ {'n': event.data.p * 2 + 1, 'in': 8 in [event.data.p]} }}", {"n": 17, "in": True}),
        ("{{ 'is ' ~ event.data.ok }}", "is false"),
        ("{% for k, v in event.data.items[0] | items %}{{ loop.index }}{{ k }}{{ v }}{% endfor %}", "1n2"),
        ({"a": ["{{ event.data.p }}", 1]}, {"a": [8, 1]}),
    ],
)
def test_a_template_gives_its_value_with_its_type(template, value):
    assert repr(fill(template)) == repr(value)


@pytest.mark.parametrize("use", ["{}", "{} | upper", "[{}]", "'a' ~ {}", "{} + 1", "{} | tojson", "1 if {} else 2"])
def test_a_missing_path_is_named_with_the_nearest_key(use):
    with pytest.raises(TemplateError, match=re.escape('event.data.tag is missing. Did you mean "tags"?')):
        fill("{{ " + use.format("event.data.tag") + " }}")


@pytest.mark.parametrize(
    "expression",
    [
        "event.__class__",
        "event['__class__']",
        "event.data.text.format",
        "event.data.keys",
        "event.data.tags | map(attribute='__class__') | list",
        "event.data.tags | join(attribute='__doc__')",
        "(event.data.tags | map('upper')).gi_frame",
    ],
)
def test_no_python_attribute_can_be_reached(expression):
    with pytest.raises(TemplateError, match="is missing"):
        fill("{{ " + expression + " }}")


@pytest.mark.parametrize(
    ("template", "why"),
    [
        ("{event.data.p}", "write {{ event.data.p }}"),
        ("{{ evnt.data }}", 'Did you mean "event"?'),
        ("{{ self }}", '"self" is unknown'),
        ("{{ event.data", "cannot be read"),
        ("{{ event.data.text.upper() }}", "cannot call"),
        ("{{ event | attr('items') }}", 'no filter "attr"'),
        ("{{ event | uper }}", 'Did you mean "upper"?'),
        ("{% set a = 1 %}", "may use only"),
        ("{% include 'x' %}", "may use only"),
        ("{{ 9 ** 9 ** 9 }}", "may use only"),
        ("{{ '\\ud800' }}", "half a character"),
        ("{{ " + "(" * 2000 + "1" + ")" * 2000 + " }}", "nests too deep"),
        ("{{ " + "9" * 5000 + " }}", "cannot be read"),
    ],
    ids=lambda text: text[:30],
)
def test_a_template_that_could_never_work_is_refused_when_it_is_saved(template, why):
    with pytest.raises(TemplateError, match=re.escape(why)):
        check(template)


def compounding(start, step):
    return f"{{% for a in [{start}] %}}" + f"{{% for a in [{step}] %}}" * 15 + "{{ a }}" + "{% endfor %}" * 16


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in event.data.many %}{% for b in event.data.many %}{% endfor %}{% endfor %}",
        "{% for a in event.data.many %}{{ event.data.long }}{% endfor %}",
        "{% for a in event.data.many %}{{ event.data.long | upper | length }}{% endfor %}",
        "{{ 'a' * 9999999999 }}",
        "{{ '%9999999999d' % 1 }}",
        "{{ '%9999999999d' is odd }}",
        "{{ event.data.long | replace('x', event.data.long) }}",
        "{{ event.data.many | join(event.data.long) }}",
        "{{ 1 | round(9999999999, 'ceil') }}",
        "{{ '\"'" + " | tojson" * 40 + " }}",
        compounding("'ab'", "a ~ a ~ a ~ a ~ a"),
        compounding("'ab'", "a + a + a + a + a"),
        compounding("99", "a * a * a * a * a"),
        compounding("event.data.long", "[a, a, a, a, a]"),
    ],
    ids=lambda text: text[:60],
)
def test_a_runaway_template_is_stopped(template):
    with pytest.raises(TemplateError, match="The template failed"):
        fill(template, many=list(range(1000)), long="x" * 1_000_000)


@pytest.mark.parametrize(
    ("template", "value", "url"),
    [
        ("https://a.example/repos/{}/issues", "me/app", "https://a.example/repos/me/app/issues"),
        ("https://a.example/x/{}", "../admin?a=1#b", "https://a.example/x/..%2Fadmin%3Fa%3D1%23b"),
        ("https://a.example/x/{}", "%2e%2e", "https://a.example/x/%252e%252e"),
        ("https://a.example/?q={}", "a&b=c d", "https://a.example/?q=a%26b%3Dc%20d"),
        ("https://{}.a.example/", "b.example/@", "https://b.example%2F%40.a.example/"),
        ("{}/comments", "https://a.example/1", "https://a.example/1/comments"),
        ("https://a.example/{}", 2**53 + 1, "https://a.example/9007199254740993"),
    ],
)
def test_text_in_a_url_stays_in_its_place(template, value, url):
    assert fill(template.format("{{ event.data.v }}"), render_url, v=value) == url


def test_text_in_a_url_is_not_encoded_twice():
    url = fill("https://a.example/?q={{ event.data.v | urlencode }}", render_url, v="a b&c/d")
    assert url == "https://a.example/?q=a%20b%26c%2Fd"


def test_dots_cannot_climb_out_of_a_path():
    with pytest.raises(TemplateError, match="would change the path"):
        fill("https://a.example/x/{{ event.data.v }}/y", render_url, v="..")


def test_a_condition_is_an_expression():
    assert [holds("status in (200, 404)", {"status": status}) for status in (404, 500)] == [True, False]
