name: github-issues
description: A triage item for each issue, with the id OWNER/REPOSITORY#NUMBER
schema:
  required: [repository, number, title, state]
  properties:
    state: {enum: [open, closed, gone]}
    kind: {enum: [bug, enhancement, documentation, question]}
    priority: {enum: [high, normal, low]}
