name: event-coordinator
purpose: Counts your application's events, notices new kinds, and hands some to other agents
note: To hand work to another agent, add a route and that agent's two permissions.
permissions:
  - record/*:app-topics
  - task/create:health-monitor
  - agent/direct:health-monitor

open_items: null
links: {queue: app-topics}

subscribers:
  - name: coordinate
    trigger: {topic: app.>}
    batch: {wait: 10s, max: 1000}
    do:
      pipeline:
        known:
          op: record/list
          args:
            collection: app-topics
            # A topic has no quote in it.
            q: "id in ('{{ events | map(attribute='topic') | unique(true) | join(\"', '\") }}')"
            limit: 1000
        tally:
          for_each: "{{ events | map(attribute='topic') | unique(true) }}"
          op: record/put
          args:
            collection: app-topics
            id: "{{ item }}"
            data:
              count: >-
                {{ steps.known.items | selectattr('id', 'eq', item) | sum(attribute='count')
                + events | selectattr('topic', 'eq', item) | list | length }}
              seen_at: "{{ (events | selectattr('topic', 'eq', item) | list | last).time }}"
        notice:
          for_each: "{{ steps.tally.items | selectattr('_version', 'eq', 1) }}"
          op: desk/post
          args: {text: "A new kind of event: {{ item.id }}"}
        hand_over:
          for_each:
            - {topic: app.deploy.finished, agent: health-monitor, subscriber: rounds, after: 5m}
          if: item.topic in events | map(attribute='topic')
          op: task/create
          args:
            agent: "{{ item.agent }}"
            subscriber: "{{ item.subscriber }}"
            when: "{{ item.after }}"
            title: "After {{ item.topic }}"
