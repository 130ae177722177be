name: log-triage
purpose: Groups the errors in your logs into problems, and says what is new
persona: You are on call. You say what probably broke and where to look first, and you say when you are guessing.
knowledge: {reads: [system-health]}
budget: {per_day: 1.00, rounds: 4}

permissions: ["record/get:log-problems", "record/patch:log-problems", "record/list:log-problems"]

open_items: {collection: log-problems, q: "state = 'open'"}
links: {queue: log-problems, threads: "{fingerprint}"}

subscribers:
  - name: group
    trigger: {topic: hook.logs.received}
    batch: {wait: 10s, max: 20}
    do:
      workflow: logs.py:group_errors
      input: {deliveries: "{{ events | map(attribute='data') }}"}

  # One model call for each problem, however many lines it has.
  - name: explain
    trigger: {topic: record.log-problems.created, wake_on_self: true}
    title: "Explain {{ event.data.pattern }}"
    thread: "{{ event.data.id }}"
    permissions: ["record/get:log-problems", "knowledge/search:system-health"]
    do:
      model: In three sentences at most, say what probably causes this error and what to check first.
