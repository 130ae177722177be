"""`q`, against SQL's three-valued logic worked out in Python, on both databases."""

import operator
import re
from decimal import Decimal

from hypothesis import example, given
from hypothesis import strategies as st

from support.fuzzing import trying
from wakeful.pages.widgets.session import quoted

TEXTS = ["", "1", "a", "A", "a%", "a_b", "ab", "é", "😀", "\uffff", "it's", "a\\b", "a\nb", " ", "true", "null"]
NUMBERS = [0, 1, -1, 2.5, 0.1, 1e-7, 1e22, 1e300, -1e300, 2**53, 2**53 + 1, -(2**63) - 1, 10**36]
RECORDS = {f"r{at}": value for at, value in enumerate([*TEXTS, *NUMBERS, True, False, None, [], {"x": 1}])}
ORDERS = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
VALUES = st.sampled_from([*TEXTS, *(each for each in NUMBERS if abs(each) < 1e37), True, False])
SOUP = (
    "v v.x id _version _updated_at \" ' ( ) , . ; - -- /* */ = < ! || :: -> ? $1 % \\ 0 1e9 .5 1e- 'a' '' not and or in"
)
SOUP += " is null true like ilike escape between symmetric select unnest any interval date case when collate { } [ ] é"


def kind(value):
    return float if type(value) is int else type(value)


def comparison(sign, operand):
    def truth(value):
        if value is None or kind(value) is not kind(operand):
            return None if value is None else sign == "!="
        exact = (Decimal(str(each)) if kind(each) is float else each for each in (value, operand))
        return getattr(operator, ORDERS[sign])(*exact)

    return f"v {sign} {quoted(operand) if isinstance(operand, str) else operand}", truth


def likeness(pieces):
    expression = "".join({"%": ".*", "_": "."}.get(piece) or re.escape(piece[-1]) for piece in pieces)
    return (
        f"(v >= '' and v like {quoted(''.join(pieces))})",
        lambda value: (
            None if value is None else kind(value) is str and bool(re.fullmatch(expression, value, re.DOTALL))
        ),
    )


def negation(term):
    return f"not ({term[0]})", lambda value: {True: False, False: True, None: None}[term[1](value)]


def junction(word, terms):
    decisive = word == "or"

    def truth(value):
        each = {term(value) for _, term in terms}
        return decisive if decisive in each else None if None in each else not decisive

    return f"({f' {word} '.join(text for text, _ in terms)})", truth


def membership(operands):
    terms = [comparison("=", each) for each in operands]
    return f"v in ({', '.join(text.removeprefix('v = ') for text, _ in terms)})", junction("or", terms)[1]


CONDITIONS = st.recursive(
    st.builds(comparison, st.sampled_from(list(ORDERS)), VALUES)
    | st.lists(VALUES, min_size=1, max_size=3).map(membership)
    | st.lists(st.sampled_from(["%", "_", "a", "b", "é", "'", "\\%", "\\_", "\\\\"]), max_size=3).map(likeness)
    | st.just(("v is null", lambda value: value is None)),
    lambda inner: (
        inner.map(negation)
        | st.builds(junction, st.sampled_from(["and", "or"]), st.lists(inner, min_size=2, max_size=3))
    ),
    max_leaves=4,
)


def test_q_finds_just_the_records_that_it_describes_and_damaged_it_is_answered_or_refused(wakeful):
    for name, value in RECORDS.items():
        wakeful.op("record/put", collection="odd", id=name, data={"v": value})

    @trying(30)
    @example(comparison(">", 2**53), 0, ["("])
    @given(CONDITIONS, st.integers(0, 40), st.lists(st.sampled_from(SOUP.split()), min_size=1, max_size=4))
    def check(condition, at, soup):
        q, truth = condition
        found = {record["id"]: record["v"] for record in wakeful.all("record", q, collection="odd")}
        assert found == {name: value for name, value in RECORDS.items() if truth(value)}, q
        words = q.split(" ")
        at %= len(words)
        for damaged in ([*words[:at], *soup, *words[at + 1 :]], ["v", *soup]):
            reply = wakeful.request("record/list", {"collection": "odd", "q": " ".join(damaged)})
            assert reply.status_code in (200, 422), " ".join(damaged)

    check()
