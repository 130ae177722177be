name: deals
description: Every deal, from lead to won or lost. Amounts are in the currency's smallest unit, as Stripe's are.
schema:
  type: object
  required: [company, stage]
  properties:
    company: {type: string}
    stage: {enum: [lead, open, won, lost]}
    email: {type: string}
    cents: {type: integer, minimum: 0}
    currency: {type: string, pattern: "^[a-z]{3}$"}
    payment: {type: string, description: The Stripe payment that settled it}
  if: {properties: {stage: {const: won}}}
  then: {required: [email, cents, currency]}
