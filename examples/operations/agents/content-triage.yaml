name: content-triage
purpose: Keeps a triage item for each question card, suggests an answer, and remembers what people said
note: It only suggests. It holds no permission to answer a card.
persona: You prepare agents' questions for a busy person.
rules:
  - Suggest an answer only if your notes of earlier answers support it.
budget: {per_day: 1.00, rounds: 4}

permissions: [signoff/get, signoff/list, "record/*:questions", "event/publish:app.answer.wrong"]

open_items: {collection: questions, q: "status = 'open'"}
links: {queue: questions, threads: "card-{id}"}

subscribers:
  - name: file
    trigger: {topic: signoff.created, where: {kind: question}}
    once: "file {{ event.data.signoff }}"
    thread: &thread "card-{{ event.data.signoff }}"
    if: {op: signoff/get, args: {id: &card "{{ event.data.signoff }}"}}
    do:
      pipeline:
        item:
          op: record/put
          args:
            collection: questions
            id: *card
            data:
              agent: "{{ found.agent }}"
              text: "{{ found.request.text | truncate(5000) }}"
              choices: >-
                {{ [true, false] if found.request.schema.type | default(none) == 'boolean'
                else found.request.schema.enum | default([]) }}
              status: open
        tell:
          op: desk/post
          args: {text: "{{ steps.item.agent }} asks: {{ steps.item.text }}"}
        judge:
          needs: item
          if: found.status == 'open'
          op: task/create
          args: {subscriber: judge, input: {signoff: *card}, records: [{collection: questions, id: *card}]}

  - name: judge
    trigger: {manual: true}
    title: "Judge card {{ event.data.signoff }}"
    thread: *thread
    permissions: ["record/get:questions", "record/patch:questions"]
    do:
      pipeline:
        verdict:
          model: Say how urgent this question is, and suggest an answer, which is one of its choices if it has any.
          tools: [knowledge/search]
          output:
            type: object
            properties:
              urgency: {enum: [now, today, whenever]}
              suggestion: {description: Null if your notes do not support one}
              why: {type: string, description: One sentence}
            required: [urgency, suggestion, why]
        item:
          op: record/patch
          args:
            collection: questions
            id: *card
            data: {urgency: "{{ steps.verdict.urgency }}", suggestion: "{{ steps.verdict.suggestion }}"}
        tell:
          op: desk/post
          args:
            text: >-
              Urgency: {{ steps.verdict.urgency }}.
              {% if steps.verdict.suggestion is not none %}Suggested answer: {{ steps.verdict.suggestion }}. {% endif -%}
              {{ steps.verdict.why }}

  - name: close
    trigger: {topic: signoff.resolved, where: {kind: question}}
    if: {op: record/get, args: {collection: questions, id: *card}}
    do:
      pipeline:
        card: {op: signoff/get, args: {id: *card}}
        item:
          op: record/patch
          args:
            collection: questions
            id: *card
            data: {status: "{{ steps.card.status }}", answer: "{{ steps.card.value }}"}
        remember:
          if: steps.item.status == 'answered'
          op: knowledge/put
          args:
            key: "card {{ found.id }}"
            text: |-
              {{ found.agent }} asked: {{ found.text }}
              The answer: {{ steps.item.answer | string | truncate(5000) }}
        # Only a choice can be told to be wrong: free text differs even when it agrees.
        wrong:
          if: >-
            steps.item.status == 'answered' and found.choices
            and found.suggestion | default(none) not in [none, steps.item.answer]
          op: event/publish
          args:
            topic: app.answer.wrong
            key: "card {{ found.id }}"
            data:
              agent: content-triage
              question: "{{ found.text }}"
              answer: "{{ found.suggestion }}"
              correction: "{{ steps.item.answer }}"

  # Finds cards that were opened while it was not listening, and those that expired.
  - name: sweep
    trigger: {every: 15m}
    do:
      pipeline:
        cards:
          op: signoff/list
          args: {q: "kind = 'question' and status = 'open' and agent != 'content-triage'", limit: 1000}
        filed:
          op: record/list
          args: {collection: questions, q: "status = 'open'", limit: 1000}
        file:
          for_each: >-
            {{ steps.cards.items | map(attribute='id') | reject('in', steps.filed.items | map(attribute='id') | list) }}
          op: task/create
          args: {subscriber: file, input: {signoff: "{{ item }}"}}
        close:
          for_each: >-
            {{ steps.filed.items | map(attribute='id') | reject('in', steps.cards.items | map(attribute='id') | list) }}
          op: task/create
          args: {subscriber: close, input: {signoff: "{{ item }}"}}
