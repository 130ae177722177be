title: Cost by agent
about: What each agent has spent on models, in US dollars. Days are in UTC, as budgets count them.
inputs:
  - {name: days, kind: number, default: 30}
cells:
  - kind: sql
    name: recent
    hidden: true
    sql: |
      select day, agent, calls, unpriced_calls, tokens_in, tokens_out, cost
      from costs
      where $days is null or day > ($now at time zone 'UTC')::date - $days::integer
  - kind: sql
    name: by_agent
    title: Each agent
    if_empty: No agent has called a model in these days.
    sql: |
      select
        agent as "Agent",
        round(sum(cost), 4) as "Dollars",
        sum(calls) as "Calls",
        sum(unpriced_calls) as "Calls with no known price",
        sum(tokens_in) as "Tokens in",
        sum(tokens_out) as "Tokens out"
      from recent
      group by agent
      order by "Dollars" desc nulls last, "Calls" desc, agent
  - kind: sql
    name: by_day
    hidden: true
    sql: |
      with dearest as (select "Agent" from by_agent order by "Dollars" desc nulls last, "Agent" limit 6)
      select
        day as "Day",
        case when agent in (from dearest) then agent else 'All others' end as "Agent",
        round(sum(cost), 4) as "Dollars"
      from recent
      where cost is not null
      group by all
      order by all
  - {kind: chart, title: Each day, of: by_day, mark: bar, x: Day, y: Dollars, by: Agent}
