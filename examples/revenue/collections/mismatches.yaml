name: mismatches
description: Payments that fit no deal. Set the state to settled once one is dealt with.
schema:
  type: object
  required: [state, problem]
  properties:
    state: {enum: [open, settled]}
    problem: {type: string}
