# `namespace` keeps installations in one cluster apart, and is simply absent elsewhere.
groups:
  - name: toolgate
    rules:
      - alert: ToolgateDown
        expr: max by (namespace) (toolgate_ready) == 0 or absent(toolgate_ready)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica is ready. Check the database, then the gateway's log.

      - alert: ToolgateReplicaDown
        expr: up{job="toolgate"} == 0 or toolgate_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not ready, or does not answer."

      - alert: ToolgateOverloaded
        expr: sum by (namespace) (rate(toolgate_requests_refused_total{toolgate_reason="overloaded"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Requests are being shed. Look for a slow backend, or add replicas.

      - alert: ToolgateBackendDown
        expr: max by (namespace, toolgate_server) (toolgate_backend_health{toolgate_health="down"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.toolgate_server }} is down. `toolgate status` says why."

      # A tool's own error and a cancellation are no fault of the backend.
      - alert: ToolgateBackendFailing
        expr: |
          sum by (namespace, toolgate_server) (
            rate(mcp_client_operation_duration_seconds_count{error_type=~"timeout|unavailable|backend_error"}[5m])
          )
          / sum by (namespace, toolgate_server) (rate(mcp_client_operation_duration_seconds_count[5m]))
          > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to {{ $labels.toolgate_server }} fail."

      - alert: ToolgateAuditUnwritable
        expr: toolgate_audit_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can't write audit records. In strict mode it refuses every call."

      - alert: ToolgateAuditQueueFilling
        expr: toolgate_audit_queue_size_bytes / toolgate_audit_queue_limit_bytes > 0.5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The audit queue of {{ $labels.instance }} is over half full. When it is full, calls are refused."

      - alert: ToolgateAuditCommitsSlow
        expr: |
          histogram_quantile(0.99, sum by (namespace, le) (rate(toolgate_audit_commit_duration_seconds_bucket[5m])))
          > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Audit commits are slow, and in strict mode each call waits for one. Check the database's disk.

      # An idle gateway signs one too, every audit.checkpoint_interval. This allows three of the default.
      # A time that lies ahead comes of a wrong clock, and must not keep this quiet.
      - alert: ToolgateAuditNotSealed
        expr: min by (namespace) (abs(time() - toolgate_audit_checkpoint_timestamp_seconds)) > 900
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No audit checkpoint is being signed, so new records could be removed without a trace.

      - alert: ToolgateAuditStuck
        expr: max by (namespace, toolgate_stage) (toolgate_audit_stuck) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Audit {{ $labels.toolgate_stage }} is stuck. `toolgate audit status` shows why."

      - alert: ToolgateAuditSinkBehind
        expr: max by (namespace) (toolgate_audit_sink_lag_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The audit sink is over 10 minutes behind. `toolgate audit status` shows its last error.

      - alert: ToolgateChangeNotInForce
        expr: max by (namespace, toolgate_problem) (toolgate_config_problems) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A changed file is not in force ({{ $labels.toolgate_problem }}). `toolgate status` shows why."
