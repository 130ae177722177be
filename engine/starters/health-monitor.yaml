title: Health monitor
about: Tells you when another agent's task fails, or an agent is late, looping or over budget. It needs no model.
yours:
  - It gathers failures for five minutes, and looks at every agent's health each hour. Change either.
  - It only writes at its desk. To be told elsewhere, have it send a request.
declaration:
  name: health-monitor
  purpose: Reports failed tasks and unhealthy agents
  subscribers:
    - name: failures
      trigger: {topic: task.failed}
      batch: {wait: 5m, max: 50}
      title: "Failed tasks: {{ events | length }}"
      do:
        op: desk/post
        args:
          text: |-
            These tasks failed:
            {% for each in events %}- {{ each.data.agent }}, {{ each.data.title }}: {{ each.data.error | string | truncate(300) }}
            {% endfor %}
    - name: rounds
      trigger: {every: 1h}
      if:
        op: agent/grid
        args: {q: "health in ('late', 'looping', 'failing', 'over_budget')", limit: 50}
      do:
        op: desk/post
        args:
          text: |-
            These agents need a look:
            {% for each in found.items %}- {{ each.name }} ({{ each.health }}): {{ each.health_why | truncate(300) }}
            {% endfor %}
