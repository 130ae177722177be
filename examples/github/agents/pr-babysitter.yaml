name: pr-babysitter
purpose: Offers to run failed jobs again, for pull requests that have the label "babysit"
note: It offers once for each check suite, so a job that fails twice is left for a person.
runs_on: build

secrets: [github-token]
outside:
  - {host: api.github.com, methods: [GET], paths: [/repos/*/actions/runs], signoff: never}
  - {host: api.github.com, rate: 30/1m}

open_items: {from: signoff}
links: {threads: "{repository}@{commit}"}

subscribers:
  - name: rerun
    trigger:
      topic: hook.github.check_suite.completed
      where: {check_suite.app.slug: github-actions, check_suite.conclusion: {$in: [failure, timed_out]}}
    once: "suite {{ event.data.check_suite.id }}"
    title: "Failed jobs at {{ event.data.repository.full_name }}@{{ event.data.check_suite.head_sha[:7] }}"
    thread: "{{ event.data.repository.full_name }}@{{ event.data.check_suite.head_sha[:7] }}"
    if:
      op: record/list
      args:
        collection: github-pulls
        q: >-
          repository = '{{ event.data.repository.full_name }}' and sha = '{{ event.data.check_suite.head_sha }}'
          and state in ('open', 'draft')
    do:
      pipeline:
        runs:
          if: "'babysit' in found.items[0].labels"
          op: http/send
          args:
            method: GET
            url: "https://api.github.com/repos/{{ event.data.repository.full_name }}/actions/runs?check_suite_id={{ event.data.check_suite.id }}"
            secret: github-token
        rerun:
          for_each: "{{ steps.runs.body.workflow_runs }}"
          op: http/send
          args:
            method: POST
            url: "https://api.github.com/repos/{{ event.data.repository.full_name }}/actions/runs/{{ item.id }}/rerun-failed-jobs"
            secret: github-token
        tell:
          needs: rerun
          op: desk/post
          args: {text: "The failed jobs of {{ found.items[0].id }} are running again."}
