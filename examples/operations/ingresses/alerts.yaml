name: alerts
scheme: bearer
