name: app.answer.wrong
description: A person corrected an agent's answer
schema:
  type: object
  required: [agent, question, answer, correction]
  properties:
    agent: {type: string}
    question: {type: string}
