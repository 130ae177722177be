"""An invented 13 KB delivery, shaped like GitHub's `issues.opened`: mostly nested objects of links."""

from hashlib import sha256

_API = "https://api.example.com"
_ACCOUNT_LINKS = ("avatar", "html", "followers", "following", "gists", "starred", "orgs", "repos", "events", "feed")


def title(number):
    return f'Crash №{number} on "save"'


def issue_opened(number):
    home, repository = f"{_API}/repos/example/widgets/issues/{number}", f"{_API}/repos/example/widgets"
    return {
        "action": "opened",
        "issue": {
            **_thing(home, ("labels", "comments", "events", "html", "timeline")),
            "number": number,
            "title": title(number),
            "state": "open",
            "locked": False,
            "closed_at": None,
            "user": _account("reporter"),
            "assignees": [_account("first-assignee"), _account("second-assignee")],
            "labels": [{**_thing(f"{repository}/labels/{name}"), "name": name} for name in ("bug", "editor")],
            "milestone": {**_thing(f"{repository}/milestones/1", ("html", "labels")), "creator": _account("planner")},
            "body": "Saving a large file closes the editor.\n" + "\n".join(_noise(number, line) for line in range(20)),
        },
        "repository": {
            **_thing(repository, [f"collection_{index}" for index in range(66)]),
            **{f"count_{index}": index * 37 for index in range(15)},
            **{f"has_feature_{index}": index % 2 == 0 for index in range(15)},
            "full_name": "example/widgets",
            "owner": _account("example"),
        },
        "sender": _account("reporter"),
    }


def _account(login):
    return {**_thing(f"{_API}/users/{login}", _ACCOUNT_LINKS), "login": login, "type": "User", "site_admin": False}


def _thing(url, links=()):
    return {
        "id": int(_noise(url)[:7], 16),
        "node_id": _noise(url),
        "url": url,
        **{f"{link}_url": f"{url}/{link}" for link in links},
    }


def _noise(*seed):
    return sha256(repr(seed).encode()).hexdigest()[:32]
