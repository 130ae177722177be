import pytest
from hypothesis import given
from hypothesis import strategies as st

from wakeful.engine.packages import yaml

TEXT = st.text() | st.text("0123456789:-+._eExo \n#<=~") | st.sampled_from(["true", "null", "<<", "=", "2027-01-01"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=10,
)
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(20))


@given(st.dictionaries(TEXT, JSON))
def test_any_document_reads_back_as_it_was_written(document):
    assert repr(yaml.Parsed(yaml.dump(document).encode()).document) == repr(document)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("08:00", "08:00"),
        ("2027-01-31T09:00:00+01:00", "2027-01-31T09:00:00+01:00"),
        ("2027-01-31", "2027-01-31"),
        ("no", "no"),
        ("01234", "01234"),
        ("9007199254740993", 9007199254740993),
        ("{200: ok, true: x}", {"200": "ok", "true": "x"}),
        ("[&a {x: 1, y: 1}, {<<: *a, y: 2}]", [{"x": 1, "y": 1}, {"x": 1, "y": 2}]),
    ],
)
def test_unquoted_value_means_what_a_person_would_expect(written, read):
    assert yaml.Parsed(f"value: {written}".encode()).document == {"value": read}


@pytest.mark.parametrize(
    ("content", "line", "why"),
    [
        ("a: 1\nb: 2\na: 3", 3, 'The key "a" is already on line 1'),
        ("a: 1\nb: {{ event.id }}", 2, "in quotes"),
        ("a: 1\nb: {{ event.id }} came", 2, "in quotes"),
        ("a:\n\tb: 1", 2, "Indent with spaces"),
        ("a:\N{NO-BREAK SPACE}1\nb: 2", 2, "no-break space"),
        ("```yaml\na: 1\n```", 1, "Take away the ``` lines"),
        ("a: 1\n---\nb: 2", 2, "single document"),
        ("a: 1\nb: !!python/object/apply:os.getpid []", 2, "is not allowed"),
        ("a: 1\nb: .nan", 2, "not a number"),
        ('a: "\\ud800"', 1, "half of a character"),
        ("a: 1\nb: \0", 2, "not YAML text"),
        ("a: &a [*a]", 1, "nests more than"),
        ("# nothing", 1, "empty"),
        pytest.param("a: " + "9" * 5000, 1, "cannot be read", id="long number"),
        pytest.param("[" * 100_000, 1, "nests more than", id="deep"),
        pytest.param("#" * (yaml.LARGEST + 1), 1, "larger than 1 MB", id="large"),
        pytest.param(BOMB, 1, "Aliases make this file too large", id="bomb"),
    ],
)
def test_bad_file_is_refused_with_its_line_and_cause(content, line, why):
    with pytest.raises(yaml.BadYaml, match=why) as refused:
        yaml.Parsed(content.encode())

    assert refused.value.line == line
