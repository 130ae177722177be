name: questions
description: A triage item for each question that an agent has asked, with the id of its card
schema:
  required: [agent, text, status]
