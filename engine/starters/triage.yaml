title: Triage
about: Has a model sort each new GitHub issue, and files the result for you to work through.
yours:
  - Under Connections, add a GitHub ingress and a model.
  - Rewrite the doc "priorities", to say what is urgent to you.
  - It files each issue in the collection "triage", and sends nothing. To label or answer issues, add a step that sends a request.
declaration:
  name: triage
  purpose: Sorts each new issue by kind and priority
  persona: You sort bug reports and requests for a small team. Be brief and plain.
  rules:
    - Judge only by what the issue says. If it says too little, its kind is question.
  docs:
    priorities: |-
      high: data is lost or exposed, or the product cannot be used.
      normal: something is wrong, and there is a way round it.
      low: anything else.
  budget: {per_day: 1.0, rounds: 4}
  subscribers:
    - name: sort
      trigger: {topic: hook.*.issues.opened}
      title: "{{ event.data.issue.title }}"
      once: "{{ event.data.issue.html_url }}"
      thread: "{{ event.data.issue.html_url }}"
      do:
        pipeline:
          judge:
            model: Read the issue, and give its kind, its priority and a summary.
            tools: []
            output:
              type: object
              properties:
                kind: {type: string, enum: [bug, request, question]}
                priority: {type: string, enum: [high, normal, low]}
                summary: {type: string, description: One sentence}
              required: [kind, priority, summary]
          file:
            op: record/put
            args:
              collection: triage
              id: "{{ event.data.issue.id | string }}"
              data:
                title: "{{ event.data.issue.title }}"
                url: "{{ event.data.issue.html_url }}"
                kind: "{{ steps.judge.kind }}"
                priority: "{{ steps.judge.priority }}"
                summary: "{{ steps.judge.summary }}"
          raise:
            if: steps.judge.priority == "high"
            op: desk/post
            args: {text: "High priority: {{ steps.judge.summary }}"}
