# Every node gives the figures of the whole, so those are taken with max by (job).
groups:
  - name: wakeful
    rules:
      - alert: WakefulNodeDown
        expr: up{job="wakeful"} == 0 or wakeful_node_up == 0
        for: 2m
      - alert: WakefulBehind
        expr: max by (job) (wakeful_delay_seconds) > 600 or max by (job) (wakeful_clock_delay_seconds) > 60
        for: 5m
      - alert: WakefulRoleUnheld
        expr: max by (job) (wakeful_unheld_roles) > 0
        for: 5m
      - alert: WakefulAgentsUnwell
        expr: max by (job, health) (wakeful_agents{health=~"late|looping|failing|silent"}) > 0
        for: 15m
      - alert: WakefulDiskLow
        expr: wakeful_node_disk_free_bytes < 2e9
        for: 5m
