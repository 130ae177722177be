title: Failures by cause
about: Failed tasks, grouped by the first line of their error. A long number in it, such as an id, counts as "#".
inputs:
  - {name: days, kind: number, default: 7}
  - {name: agent, kind: text}
cells:
  - kind: sql
    name: failures
    hidden: true
    sql: |
      select
        agent, finished_at,
        left(regexp_replace(split_part(coalesce(error, 'No reason was given.'), chr(10), 1), '\d{4,}', '#', 'g'), 160)
          as cause
      from tasks
      where status = 'failed'
        and ($days is null or finished_at > $now - to_days($days::integer))
        and ($agent is null or agent = $agent)
  - kind: sql
    name: by_cause
    title: Each cause
    if_empty: No task has failed in these days.
    sql: |
      select
        count(*) as "Tasks",
        cause as "Cause",
        case when count(distinct agent) > 3 then count(distinct agent) || ' agents'
          else string_agg(distinct agent, ', ' order by agent) end as "Agents",
        max(finished_at) as "Latest"
      from failures
      group by cause
      order by "Tasks" desc, cause
  - kind: sql
    name: by_day
    hidden: true
    sql: |
      with commonest as (select "Cause" from by_cause order by "Tasks" desc, "Cause" limit 5)
      select
        finished_at::date as "Day",
        case when cause in (from commonest) then cause else 'All others' end as "Cause",
        count(*) as "Tasks"
      from failures
      group by all
      order by all
  - {kind: chart, title: Each day, of: by_day, mark: bar, x: Day, y: Tasks, by: Cause}
