"""GitHub never repeats a failed delivery, so these hand what has changed to `track`, in a webhook's shape."""

import re
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from wakeful.workflow import Workflow

API = "https://api.github.com"
LEDGER = "github-ledger"
FIRST_REACH = timedelta(days=1)
OVERLAP = timedelta(minutes=5)
"""Allows for GitHub's clock differing from ours."""

Issue = dict[str, Any]


async def sweep_issues(wf: Workflow, org: str) -> None:
    """Tracks each issue that has changed since the last sweep."""

    async def track(issue: Issue) -> None:
        if "pull_request" not in issue:
            await wf.start("track", input={"repository": issue["repository"], "issue": issue})

    await _sweep(wf, org, track)


async def sweep_pulls(wf: Workflow, org: str) -> None:
    """Tracks each pull request that has changed since the last sweep."""

    async def track(issue: Issue) -> None:
        # GitHub lists a pull request as an issue, which does not name its commit.
        if "pull_request" in issue:
            reply = await _get(wf, f"{API}/repos/{issue['repository']['full_name']}/pulls/{issue['number']}")
            await wf.start("track", input={"repository": issue["repository"], "pull_request": reply["body"]})

    await _sweep(wf, org, track)


async def _sweep(wf: Workflow, org: str, track: Callable[[Issue], Awaitable[None]]) -> None:
    began = await wf.now()
    # With no data, this reads the ledger, and makes it the first time.
    ledger = await wf.op("record/patch", collection=LEDGER, id=wf.agent, upsert=True)
    since = datetime.fromisoformat(ledger["swept_at"]) - OVERLAP if "swept_at" in ledger else began - FIRST_REACH
    query = {
        "filter": "all",
        "state": "all",
        "sort": "updated",
        "per_page": 100,
        "since": f"{since:%Y-%m-%dT%H:%M:%SZ}",
    }

    url = f"{API}/orgs/{org}/issues?{urlencode(query)}"
    while url:
        page = await _get(wf, url)
        for issue in page["body"]:
            await track(issue)
        link = re.search(r'<([^>]+)>; rel="next"', page["headers"].get("link", ""))
        url = link[1] if link else ""

    # The mark moves only after the last page, so a sweep that fails loses nothing.
    await wf.op("record/patch", collection=LEDGER, id=wf.agent, data={"swept_at": began.isoformat()})


async def _get(wf: Workflow, url: str) -> dict[str, Any]:
    return await wf.op("http/send", method="GET", url=url, secret="github-token")
