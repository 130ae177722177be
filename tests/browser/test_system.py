from playwright.sync_api import expect

from support.agents import sender


def test_system_page_shows_the_node_and_follows_the_backlog(server, visit, outside):
    page = visit("/system")
    expect(page.locator("[class*=st-key-row-node]")).to_contain_text(str(server.home))

    server.op("agent/put", **sender(outside, "always"))
    server.publish()

    expect(page.locator(".st-key-row-behind-scout")).to_contain_text("Blocked: 1")
    expect(page.get_by_test_id("stMetric").filter(has_text="Blocked")).to_contain_text("1")
