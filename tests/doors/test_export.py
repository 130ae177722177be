import csv
import io
from codecs import BOM_UTF8
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Event

import pytest

from support.agents import agent, publish
from support.team import key
from support.waiting import eventually
from wakeful.engine.doors import export


def download(wakeful, token=None, **params):
    headers = {"Authorization": f"Bearer {token or wakeful.token}"}
    return wakeful.http.get("/export/activity.csv", params=params, headers=headers)


def rows(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


def test_formulas_become_text_and_all_else_reads_back_unchanged(wakeful, monkeypatch):
    monkeypatch.setattr(export, "_PAGE", 3)
    formulas = ["=1+1", "+x", "-x", "@x", "\tx", "\rx", "-5+1"]
    plain = ["-5", "請求書", "Größe", 'a "b", c;=1\nd']
    wakeful.op("agent/put", **agent(publish(), subscriber={"title": "{{ event.data.title }}"}))
    for title in formulas + plain:
        wakeful.publish(title=title)
    response = download(wakeful, q="topic = 'task.created'")
    assert [row["title"] for row in rows(response)][::-1] == ["'" + each for each in formulas] + plain
    assert response.content.startswith(BOM_UTF8)
    assert response.content.count(BOM_UTF8) == 1


@pytest.mark.one_database
def test_a_time_carries_the_viewers_offset(wakeful):
    wakeful.clock.now = datetime(2027, 4, 14, tzinfo=UTC)
    wakeful.publish()
    assert rows(download(wakeful, tz="Asia/Singapore"))[0]["time"] == "2027-04-14T08:00:00.000+08:00"
    assert rows(download(wakeful))[0]["time"] == "2027-04-14T00:00:00.000+00:00"


@pytest.mark.one_database
def test_a_bad_request_is_refused_and_not_an_empty_file(wakeful):
    assert [download(wakeful, **bad).status_code for bad in ({"q": "x ="}, {"tz": "Mars"}, {"a": "b"})] == [422] * 3
    assert download(wakeful).text.count("\n") == 1


@pytest.mark.one_database
def test_a_caller_with_too_many_exports_under_way_waits_and_no_other_does(wakeful, monkeypatch):
    other, begun, released = key(wakeful, "activity/list"), Event(), Event()

    def chunks(engine, caller, asked):
        yield "first"
        if asked.q:
            begun.set()
            released.wait(30)

    monkeypatch.setattr(export, "MOST_AT_ONCE", 1)
    monkeypatch.setattr(export, "_chunks", chunks)
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(download, wakeful, q="id > 0")
        assert begun.wait(30)
        refused, others = download(wakeful), download(wakeful, other)
        released.set()
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
    assert (others.status_code, slow.result().status_code) == (200, 200)
    eventually(lambda: download(wakeful).status_code == 200, "room for another")
