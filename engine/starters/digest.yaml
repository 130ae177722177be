title: Digest
about: Gathers what your polls find, and has a model sum it up each morning. A quiet day costs nothing.
yours:
  - Under Connections, add a model, and a poll for each feed or page to follow.
  - Rewrite the doc "interests", to say what you want to hear of.
  - The batch closes at 08:00, UTC. Set your own time and zone.
declaration:
  name: digest
  purpose: Sums up what your polls found, once a day
  persona: You write a short morning briefing for a busy reader.
  rules:
    - Say only what the items say, and give each one's link if it has one.
  docs:
    interests: Anything that calls for a decision, changes a price or a date, or concerns security.
  budget: {per_day: 1.0, rounds: 4}
  subscribers:
    - name: morning
      trigger: {topic: poll.*.item}
      batch: {cron: 0 8 * * *, max: 200}
      title: "Digest of {{ events | length }}"
      do:
        model: Sum up these items in at most ten lines. Put first what bears on the reader's interests.
