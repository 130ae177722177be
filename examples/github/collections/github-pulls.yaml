name: github-pulls
description: A triage item for each pull request, with the id OWNER/REPOSITORY#NUMBER
schema:
  required: [repository, number, title, state, sha]
  properties:
    state: {enum: [draft, open, merged, closed]}
