import pytest

from wakeful.engine.declarations.trigger import Trigger
from wakeful.engine.insight.wording import trigger_in_words


@pytest.mark.parametrize(
    ("trigger", "words"),
    [
        ({"topic": "file.inbox.*", "where": {"exists": True}}, "When a file in inbox is added or overwritten"),
        ({"every": "90s"}, "Every 90s"),
        ({"daily": "08:00", "tz": "europe/paris"}, "Every day at 08:00 (Europe/Paris)"),
        ({"at": "2027-03-01T10:00:00+01:00"}, "Once, on 2027-03-01 at 09:00 (UTC)"),
        ({"topic": "app.a", "where": {"n": {"$gt": 1}}}, "On app.a, where n is more than 1"),
        (
            {"topic": "app.a", "where": {"a": {"$exists": True}, "b": {"$exists": False}, "c": "exists false"}},
            'On app.a, where a exists and b is missing and c is "exists false"',
        ),
    ],
)
def test_trigger_reads_as_a_person_would_say_it(trigger, words):
    assert trigger_in_words(Trigger.parse(trigger)) == words


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("0 9 * * 1-5", "At 09:00, Monday through Friday"),
        ("0 12 * * 0", "At 12:00, only on Sunday"),
        ("0 12 * * 7", "At 12:00, only on Sunday"),
        ("30 6 * * 5-7", "At 06:30, Friday through Sunday"),
        ("0 0 13 * 5", "At 00:00, on day 13 of the month; and at 00:00, only on Friday"),
        ("*/15 * * * *", "Every 15 minutes"),
        ("0 */4 * * *", "Every 4 hours"),
        # A step starts again each hour, day, month or week, so these are not "every" anything.
        ("*/45 * * * *", "At 0 and 45 minutes past the hour"),
        ("0 */10 * * *", "At 00:00, 10:00 and 20:00"),
        ("0 0 */10 * *", "At 00:00, on day 1, 11, 21, and 31 of the month"),
        ("0 0 1 */5 *", "At 00:00, on day 1 of the month, only in January, June, and November"),
        ("0 8 * * */3", "At 08:00, only on Sunday, Wednesday, and Saturday"),
    ],
)
def test_cron_line_is_worded_as_it_really_fires(line, words):
    assert trigger_in_words(Trigger(cron=line)) == f"{words} (UTC)"
