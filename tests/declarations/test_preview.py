import pytest

from support.agents import agent, publish

N, ABSENT = "{{ event.data.n }}", "{{ event.data.absent }}"


@pytest.mark.one_database
def test_a_preview_fills_what_the_event_decides_for_every_kind_of_reaction(wakeful):
    event = wakeful.publish(n=8, tags=["a"])

    def preview(**do):
        return wakeful.op("subscriber/preview", agent=agent(do), subscriber="watch", id=event)

    assert preview(model=f"Judge level {N}.")["args"] == {"model": "Judge level 8."}
    assert preview(workflow="team/workflows.py:rank", input={"n": N})["args"] == {"n": 8}
    steps = {
        "later": publish(data="{{ steps.first.id }}"),
        "first": publish(data=N),
        "guarded": publish(data=ABSENT) | {"if": "event.data.absent is defined"},
        "behind": publish(data=ABSENT) | {"needs": "guarded"},
        "each": publish(data="{{ item }}") | {"for_each": "{{ event.data.tags }}"},
    }
    filled = preview(pipeline=steps)["args"]
    assert "event.data.absent is missing" in filled.pop("behind")["error"]
    assert filled == {
        "later": {"topic": "app.done", "data": "{{ steps.first.id }}"},
        "first": {"topic": "app.done", "data": 8},
        "guarded": {"skipped": True},
        "each": {"for_each": ["a"], "topic": "app.done", "data": "{{ item }}"},
    }
    failing = preview(pipeline={"sure": publish(data=ABSENT)})
    assert (failing["verdict"], failing["why"].partition(":")[0]) == ("error", "do.pipeline.sure")
