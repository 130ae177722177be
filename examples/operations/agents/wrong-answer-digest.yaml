name: wrong-answer-digest
purpose: Lists each Monday the answers that people had to correct
note: It uses no model. A week with no wrong answer has no digest.

subscribers:
  - name: weekly
    trigger: {topic: app.answer.wrong}
    batch: {cron: 0 9 * * 1}
    title: "Wrong answers: {{ events | length }}"
    do:
      op: desk/post
      args:
        text: |-
          Wrong answers since the last digest: {{ events | length }}
          {%- for each in events[:100] %}
          - {{ each.data.agent | truncate(64) }}, asked "{{ each.data.question | truncate(200) }}",
            said {{ each.data.answer | tojson | truncate(200) }}.
            It should have been {{ each.data.correction | tojson | truncate(200) }}.
          {%- endfor %}
          {%- if events | length > 100 %}
          The rest are in the activity log, as app.answer.wrong.
          {%- endif %}
