import json

import pytest

from wakeful.engine.routing.topics import TopicIndex, as_token, check_pattern, check_topic, overlap


@pytest.fixture
def table(shared_data):
    return json.loads((shared_data / "topics.json").read_text())


def test_every_case_in_the_table_matches_as_it_says(table):
    assert [
        case for case in table["matches"] if overlap(check_pattern(case["pattern"]), case["topic"]) != case["match"]
    ] == []


def test_every_invalid_pattern_in_the_table_is_refused(table):
    for pattern in table["invalid"]:
        with pytest.raises(ValueError, match=r"not a topic|must come last"):
            check_pattern(pattern)


def test_the_index_finds_each_matching_pattern_once_until_it_is_removed():
    index = TopicIndex()
    for pattern in ("a.b", "a.*", "*.b", "a.>", ">", "a", "a.b.>", "*.c"):
        index.add(pattern, pattern)
    assert sorted(index.matching("a.b")) == ["*.b", ">", "a.*", "a.>", "a.b"]
    index.remove("a.*", "a.*")
    assert sorted(index.matching("a.z")) == [">", "a.>"]


@pytest.mark.parametrize("word", ["Push Hook", "orders/create", "a.b", "*", ">", "", "請求書", "x" * 999])
def test_any_word_of_a_sender_becomes_one_token(word):
    assert "." not in check_topic(as_token(word))
