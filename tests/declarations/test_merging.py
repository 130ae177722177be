from wakeful.pages.widgets.agent_form.merging import merge


def test_two_edits_are_both_kept_and_where_they_clash_mine_is_and_is_named():
    def declared(*subscribers, **more):
        return {"name": "a", "subscribers": [{"name": name, "trigger": when} for name, when in subscribers], **more}

    daily, hourly, topic = {"daily": "08:00"}, {"every": "1h"}, {"topic": "app.x"}
    base = declared(("one", daily), ("two", daily), note="old", purpose="old")
    mine = declared(("one", hourly), ("two", daily), ("mine", daily), note="old", purpose="mine", budget={"rounds": 2})
    theirs = declared(("one", topic), ("theirs", daily), purpose="theirs", budget={"per_day": 1})

    merged, clashes = merge(base, mine, theirs)

    both = {"rounds": 2, "per_day": 1}
    assert merged == declared(("one", hourly), ("mine", daily), ("theirs", daily), purpose="mine", budget=both)
    assert clashes == ["subscribers.one.trigger", "purpose"]
