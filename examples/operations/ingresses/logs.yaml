name: logs
scheme: bearer
