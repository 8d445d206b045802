# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: the gateway is down only when its last replica is
    interval: 1m
    input_series:
      - {series: 'toolgate_ready{instance="a"}', values: 0x20}
      - {series: 'toolgate_ready{instance="b"}', values: 1x9 0x10}
      - {series: 'up{job="toolgate", instance="c"}', values: 0x20}
      - {series: 'up{job="other", instance="d"}', values: 0x20}
    alert_rule_test:
      - {alertname: ToolgateReplicaDown, eval_time: 4m}
      - alertname: ToolgateReplicaDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a is not ready, or does not answer."}
          - exp_labels: {severity: warning, job: toolgate, instance: c}
            exp_annotations: {summary: "c is not ready, or does not answer."}
      - {alertname: ToolgateDown, eval_time: 9m}
      - alertname: ToolgateDown
        eval_time: 13m
        exp_alerts: &down
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No replica is ready. Check the database, then the gateway's log."}

  - name: no replica at all
    interval: 1m
    alert_rule_test:
      - {alertname: ToolgateDown, eval_time: 3m, exp_alerts: *down}

  - name: lasting overload, but neither a burst nor bad tokens
    interval: 1m
    input_series:
      - {series: 'toolgate_requests_refused_total{toolgate_reason="overloaded"}', values: 0 50x13 50+10x10}
      - {series: 'toolgate_requests_refused_total{toolgate_reason="unauthenticated"}', values: 0+100x25}
    alert_rule_test:
      - {alertname: ToolgateOverloaded, eval_time: 6m}
      - alertname: ToolgateOverloaded
        eval_time: 24m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Requests are being shed. Look for a slow backend, or add replicas."}

  - name: a backend that is down alerts once, however many replicas see it
    interval: 1m
    input_series:
      - {series: 'toolgate_backend_health{instance="a", toolgate_server="git", toolgate_health="down"}', values: 1x9}
      - {series: 'toolgate_backend_health{instance="b", toolgate_server="git", toolgate_health="down"}', values: 1x9}
      - {series: 'toolgate_backend_health{instance="a", toolgate_server="wiki", toolgate_health="down"}', values: 0x9}
      - {series: 'toolgate_backend_health{instance="a", toolgate_server="wiki", toolgate_health="up"}', values: 1x9}
    alert_rule_test:
      - alertname: ToolgateBackendDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, toolgate_server: git}
            exp_annotations: {summary: "git is down. `toolgate status` says why."}

  - name: timeouts count against a backend, and its tools' own errors don't
    interval: 1m
    input_series:
      - {series: 'mcp_client_operation_duration_seconds_count{toolgate_server="git"}', values: 0+90x15}
      - series: 'mcp_client_operation_duration_seconds_count{toolgate_server="git", error_type="timeout"}'
        values: 0+10x15
      - series: 'mcp_client_operation_duration_seconds_count{toolgate_server="wiki", error_type="tool_error"}'
        values: 0+10x15
    alert_rule_test:
      - alertname: ToolgateBackendFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, toolgate_server: git}
            exp_annotations: {summary: 10% of requests to git fail.}

  - name: the database goes away
    interval: 1m
    input_series:
      - {series: 'toolgate_audit_writable{instance="a"}', values: 1x4 0x20}
      - {series: 'toolgate_audit_queue_size_bytes{instance="a"}', values: 10x4 60x20}
      - {series: 'toolgate_audit_queue_limit_bytes{instance="a"}', values: 100x25}
      - {series: 'toolgate_audit_checkpoint_timestamp_seconds{instance="a"}', values: 0+60x4 240x20}
    alert_rule_test:
      - {alertname: ToolgateAuditUnwritable, eval_time: 4m}
      - {alertname: ToolgateAuditQueueFilling, eval_time: 4m}
      - {alertname: ToolgateAuditNotSealed, eval_time: 19m}
      - alertname: ToolgateAuditUnwritable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a can't write audit records. In strict mode it refuses every call.}
      - alertname: ToolgateAuditQueueFilling
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "The audit queue of a is over half full. When it is full, calls are refused."}
      - alertname: ToolgateAuditNotSealed
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No audit checkpoint is being signed, so new records could be removed without a trace.

  - name: the last checkpoint was signed by a clock that is a day ahead
    interval: 1m
    input_series:
      - {series: 'toolgate_audit_checkpoint_timestamp_seconds{instance="a"}', values: 0+60x4 86640x20}
    alert_rule_test:
      - {alertname: ToolgateAuditNotSealed, eval_time: 9m}
      - alertname: ToolgateAuditNotSealed
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No audit checkpoint is being signed, so new records could be removed without a trace.

  - name: one installation's slow commits are not hidden by another's quick ones
    interval: 1m
    input_series:
      - {series: 'toolgate_audit_commit_duration_seconds_bucket{namespace="slow", le="0.1"}', values: 0+9x15}
      - {series: 'toolgate_audit_commit_duration_seconds_bucket{namespace="slow", le="1"}', values: 0+10x15}
      - {series: 'toolgate_audit_commit_duration_seconds_bucket{namespace="slow", le="+Inf"}', values: 0+10x15}
      - {series: 'toolgate_audit_commit_duration_seconds_bucket{namespace="quick", le="0.1"}', values: 0+900x15}
      - {series: 'toolgate_audit_commit_duration_seconds_bucket{namespace="quick", le="1"}', values: 0+900x15}
      - {series: 'toolgate_audit_commit_duration_seconds_bucket{namespace="quick", le="+Inf"}', values: 0+900x15}
    alert_rule_test:
      - alertname: ToolgateAuditCommitsSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: slow}
            exp_annotations:
              summary: Audit commits are slow, and in strict mode each call waits for one. Check the database's disk.

  - name: sealing fails
    interval: 1m
    input_series:
      - {series: 'toolgate_audit_stuck{instance="a", toolgate_stage="sealing"}', values: 0x4 1x20}
    alert_rule_test:
      - {alertname: ToolgateAuditStuck, eval_time: 14m}
      - alertname: ToolgateAuditStuck
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, toolgate_stage: sealing}
            exp_annotations:
              summary: Audit sealing is stuck. `toolgate audit status` shows why.

  - name: the sink stops taking records
    interval: 1m
    input_series:
      - {series: 'toolgate_audit_sink_lag_seconds{instance="a"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: ToolgateAuditSinkBehind, eval_time: 10m}
      - alertname: ToolgateAuditSinkBehind
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The audit sink is over 10 minutes behind. `toolgate audit status` shows its last error.

  - name: a renewal stays half done
    interval: 1m
    input_series:
      - {series: 'toolgate_config_problems{instance="a", toolgate_problem="unusable_file"}', values: 0x4 1x20}
    alert_rule_test:
      - {alertname: ToolgateChangeNotInForce, eval_time: 19m}
      - alertname: ToolgateChangeNotInForce
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, toolgate_problem: unusable_file}
            exp_annotations:
              summary: A changed file is not in force (unusable_file). `toolgate status` shows why.
