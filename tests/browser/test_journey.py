import pytest
from playwright.sync_api import expect

from support.journey import API_KEY, go, journey

pytestmark = pytest.mark.one_database


def test_a_newcomer_does_the_main_job_with_forms_and_no_page_is_sent_the_secret(tab, process, outside, shared_data):
    page, frames = tab(), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))

    journey(page, process.start(), outside, (shared_data / "github" / "issues.opened.json").read_bytes())

    go(page, "Connections")
    page.get_by_role("tab", name="Secrets").click()
    expect(page.get_by_text("github-token", exact=True)).to_be_visible()
    assert any(b"github-token" in frame for frame in frames)
    assert not any(API_KEY.encode() in frame for frame in frames)
