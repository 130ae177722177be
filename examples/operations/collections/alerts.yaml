name: alerts
description: How each of Alertmanager's alerts stands, by fingerprint
schema:
  required: [name, status]
  properties:
    status: {enum: [firing, resolved]}
