name: notification-triage
purpose: Asks at once about a critical alert, and keeps the rest for the morning
permissions: ["record/get:alerts", "record/put:alerts", "record/list:alerts"]

open_items: {collection: alerts, q: "status = 'firing'"}
links: {queue: alerts, threads: "{team}/triage"}

subscribers:
  # Alertmanager repeats itself. A write that changes nothing makes no event, so a repeat stops here.
  - name: file
    trigger: {topic: hook.alerts.received}
    do:
      pipeline:
        file:
          for_each: "{{ event.data.alerts }}"
          op: record/put
          args:
            collection: alerts
            id: "{{ item.fingerprint }}"
            data:
              name: "{{ item.labels.alertname }}"
              severity: "{{ item.labels.severity | default('warning') }}"
              team: "{{ item.labels.team | default('everyone') }}"
              summary: "{{ item.annotations.summary | default('') }}"
              status: "{{ item.status }}"
              since: "{{ item.startsAt }}"

  - name: raise
    trigger:
      topic: record.alerts.*
      where: {severity: critical, status: firing}
      wake_on_self: true
    once: "{{ event.data.id }} {{ event.data.since }}"
    title: "{{ event.data.name }}"
    thread: "{{ event.data.team }}/triage"
    do: {workflow: "alerts.py:find_an_owner", input: {alert: "{{ event.data }}"}}

  - name: morning
    trigger: {cron: 0 9 * * 1-5}
    if: {op: record/list, args: {collection: alerts, q: "status = 'firing'", limit: 200}}
    do:
      pipeline:
        tell:
          for_each: "{{ found.items | map(attribute='team') | unique }}"
          op: desk/post
          args:
            thread: "{{ item }}/triage"
            text: |-
              Still firing:
              {%- for each in found.items if each.team == item %}
              - {{ each.name }} ({{ each.severity }}), since {{ each.since }}. {{ each.summary | truncate(200) }}
              {%- endfor %}
