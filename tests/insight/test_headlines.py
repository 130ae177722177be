from wakeful.engine.insight.wording import headline


def test_a_line_of_the_log_is_named_for_what_happened_and_not_for_its_source():
    said = {
        "record.deals.updated": "Record updated",
        "file.inbox.added": "File added",
        "file.inbox.changed": "File overwritten",
        "poll.news.item": "Poll found an item",
        "poll.item.failed": "Poll failed",
        "mail.support.received": "Mail received",
        "hook.ci.build.failed": "Webhook received",
        "slot.missed": "Scheduled time missed",
        "loop.stopped": "Loop stopped",
        "audit.agent.dismiss": "Missed events dismissed",
        "audit.folder.put": "Folder saved",
    }
    assert {topic: headline(topic) for topic in said} == said
