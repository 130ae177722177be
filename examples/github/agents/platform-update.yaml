name: platform-update
purpose: Offers to deploy each new release of your platform
note: It starts paused. Name your repository and its workflow in the file, and then resume it.
paused: true

secrets: [github-token]
outside:
  - {host: api.github.com, methods: [GET], paths: [/repos/*/releases/latest], signoff: never}
  - {host: api.github.com, rate: 30/1m}
queue: {expires: 7d}

ledger: {collection: github-ledger, id: platform-update, fields: [looked_at]}
open_items: {from: signoff}

subscribers:
  - name: look
    trigger: {cron: 0 9 * * 1-4, input: {repository: YOUR_ORG/platform, workflow: deploy.yml}}
    do:
      pipeline:
        latest:
          op: http/send
          args:
            method: GET
            url: "https://api.github.com/repos/{{ event.data.repository }}/releases/latest"
            secret: github-token
        deploy:
          op: task/create
          args:
            subscriber: deploy
            input:
              repository: "{{ event.data.repository }}"
              workflow: "{{ event.data.workflow }}"
              tag: "{{ steps.latest.body.tag_name }}"
        ledger:
          needs: latest
          op: record/patch
          args: {collection: github-ledger, id: platform-update, upsert: true, data: {looked_at: "{{ event.time }}"}}

  - name: deploy
    trigger: {manual: true}
    once: "{{ event.data.repository }} {{ event.data.tag }}"
    title: "Deploy {{ event.data.repository }} {{ event.data.tag }}"
    do:
      pipeline:
        dispatch:
          op: http/send
          args:
            method: POST
            url: "https://api.github.com/repos/{{ event.data.repository }}/actions/workflows/{{ event.data.workflow }}/dispatches"
            secret: github-token
            json: {ref: "{{ event.data.tag }}"}
        tell:
          needs: dispatch
          op: desk/post
          args: {text: "{{ event.data.workflow }} has been started for {{ event.data.tag }}."}
