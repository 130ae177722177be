name: issue-triage
purpose: Keeps a triage item and a thread for each GitHub issue, and drafts its label and first reply
persona: You sort issues for the maintainers. You are brief and courteous.
rules:
  - Judge only by what the issue says.
  - Never promise a fix or a date.
docs:
  priorities: {file: docs/priorities.md}
budget: {per_day: 2.00, rounds: 4}

permissions: ["record/*:github-issues", "record/*:github-ledger", http/send]
secrets: [github-token]
outside:
  # GitHub's link to a next page names the organisation by its id.
  - {host: api.github.com, methods: [GET], paths: [/orgs/*/issues, /organizations/*/issues], signoff: never}
  - {host: api.github.com, rate: 30/1m}

ledger: {collection: github-ledger, id: issue-triage, fields: [seen_at, swept_at]}
open_items: {collection: github-issues, q: "state = 'open'"}
links: {queue: github-issues, threads: "{repository}#{number}", docs: priorities}

subscribers:
  # The webhook and the sweep both come here, so it must be safe to see an issue twice, or late.
  - name: track
    trigger: {topic: hook.github.issues.*, where: {action: {$in: [opened, edited, closed, reopened]}}}
    thread: &issue "{{ event.data.repository.full_name }}#{{ event.data.issue.number }}"
    title: "Track {{ event.data.repository.full_name }}#{{ event.data.issue.number }}"
    do:
      pipeline:
        known:
          op: record/list
          args:
            collection: github-issues
            q: "id = '{{ event.data.repository.full_name }}#{{ event.data.issue.number }}'"
        item:
          if: event.data.issue.updated_at >= steps.known.items[0].updated_at | default('')
          op: record/patch
          args:
            collection: github-issues
            id: *issue
            upsert: true
            data:
              repository: "{{ event.data.repository.full_name }}"
              number: "{{ event.data.issue.number }}"
              title: "{{ event.data.issue.title }}"
              body: "{{ event.data.issue.body | default('', true) | trim | truncate(20000) }}"
              author: "{{ event.data.issue.user.login | default('ghost') }}"
              url: "{{ event.data.issue.html_url }}"
              state: "{{ event.data.issue.state }}"
              updated_at: "{{ event.data.issue.updated_at }}"
        tell:
          if: steps.item.state != steps.known.items[0].state | default(none)
          op: desk/post
          args: {text: "{{ steps.item.state | capitalize }}: {{ steps.item.title }}\n{{ steps.item.url }}"}
        judge:
          if: steps.item.state == 'open' and steps.item.body
          op: task/create
          args: {subscriber: judge, input: {issue: *issue}, records: [{collection: github-issues, id: *issue}]}
        ask_for_details:
          if: steps.item.state == 'open' and not steps.item.body
          op: task/create
          args:
            subscriber: reply
            input:
              issue: *issue
              text: Thanks for writing. Could you add what you did, what you expected, and what happened instead?
            records: [{collection: github-issues, id: *issue}]
        ledger:
          op: record/patch
          args: {collection: github-ledger, id: issue-triage, upsert: true, data: {seen_at: "{{ event.time }}"}}

  - name: forget
    trigger: {topic: hook.github.issues.*, where: {action: {$in: [deleted, transferred]}}}
    if: {op: record/get, args: {collection: github-issues, id: *issue}}
    do:
      op: record/patch
      args: {collection: github-issues, id: *issue, data: {state: gone}, unset: [body]}

  - name: sweep
    trigger: {every: 1h}
    do: {workflow: "sweeps.py:sweep_issues", input: {org: YOUR_ORG}}

  # The model reads a stranger's text, so it has no tools, and this subscriber has no token and cannot send.
  - name: judge
    trigger: {manual: true}
    once: "judge {{ event.data.issue }}"
    title: "Judge {{ event.data.issue }}"
    thread: &asked "{{ event.data.issue }}"
    permissions: ["record/get:github-issues", "record/patch:github-issues", "agent/direct:issue-triage"]
    secrets: []
    do:
      pipeline:
        verdict:
          model: Sort this issue. Write a reply only if something is missing that its author can add.
          tools: []
          output:
            type: object
            properties:
              kind: {enum: [bug, enhancement, documentation, question]}
              priority: {enum: [high, normal, low]}
              summary: {type: string, description: One sentence}
              reply: {type: string, description: Empty if none is needed}
            required: [kind, priority, summary, reply]
        item:
          op: record/patch
          args:
            collection: github-issues
            id: *asked
            data:
              kind: "{{ steps.verdict.kind }}"
              priority: "{{ steps.verdict.priority }}"
              summary: "{{ steps.verdict.summary }}"
        tell:
          op: desk/post
          args:
            text: "{{ steps.item.kind | capitalize }}, {{ steps.item.priority }} priority. {{ steps.item.summary }}"
        label:
          if: steps.item.state == 'open'
          op: task/create
          args: {subscriber: label, input: {issue: *asked}, records: [{collection: github-issues, id: *asked}]}
        reply:
          if: steps.item.state == 'open' and steps.verdict.reply
          op: task/create
          args:
            subscriber: reply
            input: {issue: *asked, text: "{{ steps.verdict.reply }}"}
            records: [{collection: github-issues, id: *asked}]

  # Each request has a task of its own, so rejecting one leaves the other. Each is handed the item, so its card
  # shows what has changed since, such as the issue being closed.
  - name: label
    trigger: {manual: true}
    title: "Label {{ event.data.issue }}"
    thread: *asked
    do:
      op: http/send
      args:
        method: POST
        url: "https://api.github.com/repos/{{ records[0].repository }}/issues/{{ records[0].number }}/labels"
        secret: github-token
        json: {labels: ["{{ records[0].kind }}"]}

  - name: reply
    trigger: {manual: true}
    once: "reply {{ event.data.issue }}"
    title: "Reply to {{ event.data.issue }}"
    thread: *asked
    do:
      op: http/send
      args:
        method: POST
        url: "https://api.github.com/repos/{{ records[0].repository }}/issues/{{ records[0].number }}/comments"
        secret: github-token
        json: {body: "{{ event.data.text }}"}
