name: health-monitor
purpose: Keeps notes on what has failed and who is unwell, and says so
note: It only reports. It never restarts anything, and holds no permission that could.
knowledge: {domain: system-health}
permissions: [agent/grid]

subscribers:
  # No agent is woken by its own failures, so this one cannot go round in a loop.
  - name: steps
    trigger: {topic: step.failed}
    batch: &briefly {wait: 10s, max: 100}
    do:
      pipeline:
        note: &note
          for_each: "{{ events }}"
          parallel: 1  # In order, so that the latest is the note and the rest are its history.
          op: knowledge/put
          args:
            key: "{{ item.topic }} {{ item.data.agent }}/{{ item.data.subscriber }}"
            text: "At {{ item.time }}, in task {{ item.data.task }}: {{ item.data.error | string | truncate(2000) }}"

  - name: runs
    trigger: {topic: run.failed}
    batch: *briefly
    do: {pipeline: {note: *note}}

  # A step or a run may yet succeed when it is tried again. A failed task will not, so a person is told.
  - name: tasks
    trigger: {topic: task.failed}
    batch: *briefly
    do:
      pipeline:
        note: *note
        tell:
          op: desk/post
          args:
            text: |-
              These tasks failed:
              {%- for each in events %}
              - {{ each.data.agent }}, {{ each.data.title }}: {{ each.data.error | string | truncate(300) }}
              {%- endfor %}

  - name: app-errors
    trigger: {topic: app.*.*.error}
    batch: *briefly
    do:
      pipeline:
        note:
          for_each: "{{ events }}"
          parallel: 1
          op: knowledge/put
          args:
            key: "{{ item.topic | truncate(200, leeway=0) }}"
            text: "At {{ item.time }}: {{ item.data.message | default(item.data) | string | truncate(2000) }}"
        tell:
          op: desk/post
          args:
            text: |-
              These errors were reported:
              {%- for each in events %}
              - {{ each.topic }}: {{ each.data.message | default(each.data) | string | truncate(300) }}
              {%- endfor %}

  - name: rounds
    trigger: {every: 1h}
    do:
      pipeline:
        unwell:
          op: agent/grid
          args:
            q: health in ('failing', 'late', 'looping', 'silent', 'backlogged', 'over_budget', 'no_node')
            limit: 100
        before:
          op: knowledge/list
          args: {q: "key = 'unwell agents'"}
        note:
          needs: before
          op: knowledge/put
          args:
            key: unwell agents
            text: >-
              {% for each in steps.unwell.items | sort(attribute='name') %}{{ each.name }} is {{ each.health }}.
              {% else %}None.{% endfor %}
        tell:
          if: steps.unwell.items and steps.note.version != steps.before.items[0].version | default(0)
          op: desk/post
          args:
            text: |-
              These agents need a look:
              {%- for each in steps.unwell.items %}
              - {{ each.name }} ({{ each.health }}): {{ each.health_why | truncate(300) }}
              {%- endfor %}
