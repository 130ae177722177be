title: Time to sign-off
about: How long cards wait for a person. One that expired or was withdrawn is counted, but not timed.
inputs:
  - {name: days, kind: number, default: 30}
cells:
  - kind: sql
    name: cards
    hidden: true
    sql: |
      select
        agent, status, created_at, decided_at,
        case when status not in ('open', 'expired', 'cancelled')
          then (epoch(decided_at) - epoch(created_at)) / 60 end as minutes
      from signoffs
      where $days is null or status = 'open' or created_at > $now - to_days($days::integer)
  - kind: sql
    name: by_agent
    title: Each agent
    if_empty: No agent has asked for a sign-off in these days.
    sql: |
      select
        agent as "Agent",
        count(minutes) as "Decided",
        round(median(minutes), 1) as "Median minutes",
        round(quantile_cont(minutes, 0.9), 1) as "9 in 10 within",
        count(*) filter (status in ('expired', 'cancelled')) as "Expired or withdrawn",
        count(*) filter (status = 'open') as "Still open",
        min(created_at) filter (status = 'open') as "Open since"
      from cards
      group by agent
      order by "Median minutes" desc nulls first, agent
  - kind: sql
    name: by_day
    hidden: true
    sql: |
      select decided_at::date as "Day", round(median(minutes), 1) as "Median minutes"
      from cards
      where minutes is not null
      group by all
      order by all
  - {kind: chart, title: Each day, of: by_day, mark: line, x: Day, y: Median minutes}
