name: bug-triage
purpose: Looks for earlier reports of each new bug
note: Designated, and not yet started by anything. To start it, take out `wired`.
wired: false
persona: You know the bug tracker well. You call two reports the same only if their cause is.
budget: {per_day: 1.00, rounds: 6}

permissions: ["record/get:github-issues", "record/list:github-issues"]

open_items: {collection: github-issues, q: "kind = 'bug' and state = 'open'"}
links: {queue: github-issues, threads: "{repository}#{number}"}

subscribers:
  - name: compare
    trigger: {topic: record.github-issues.updated, where: {kind: {$became: bug}}}
    title: "Compare {{ event.data.id }}"
    thread: "{{ event.data.id }}"
    do:
      model: Search github-issues for earlier reports of this bug. Name those that you find, or say that it is new.
