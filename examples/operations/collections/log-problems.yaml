name: log-problems
description: Errors from the logs, counted by what they have in common. Set state to fixed when you have dealt with one
schema:
  required: [service, pattern, count, state]
  properties:
    state: {enum: [open, fixed, ignored]}
