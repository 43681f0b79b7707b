# promtool test rules rules_test.yaml
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a controller that stays down pages, and a quick restart does not
    interval: 1m
    input_series:
      - {series: 'up{job="openclaw-mcp",instance="x"}', values: 1 0 1 0x9}
      - {series: 'up{job="other"}', values: 0x12}
    alert_rule_test:
      - {eval_time: 2m, alertname: OpenClawMCPControllerDown, exp_alerts: []}
      - {eval_time: 4m, alertname: OpenClawMCPControllerDown, exp_alerts: []}
      - eval_time: 6m
        alertname: OpenClawMCPControllerDown
        exp_alerts:
          - exp_labels: {severity: critical, job: openclaw-mcp, instance: x}
            exp_annotations:
              summary: An MCP controller cannot be scraped.
              description: Check that it runs, and that --metrics-addr is reachable.

  - name: having no target at all pages
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x5}
    alert_rule_test:
      - eval_time: 3m
        alertname: OpenClawMCPControllerDown
        exp_alerts:
          - exp_labels: {severity: critical, job: openclaw-mcp}
            exp_annotations:
              summary: An MCP controller cannot be scraped.
              description: Check that it runs, and that --metrics-addr is reachable.

  - name: a server that is down pages, unless it only lacks a login
    interval: 1m
    input_series:
      - {series: 'openclaw_mcp_server_up{server="a"}', values: 0x9}
      - {series: 'openclaw_mcp_server_up{server="login"}', values: 0x9}
      - {series: 'openclaw_mcp_server_condition{server="login",type="Authorized"}', values: 0x9}
      - {series: 'openclaw_mcp_server_up{server="fine"}', values: 1x9}
    alert_rule_test:
      - {eval_time: 4m, alertname: OpenClawMCPServerDown, exp_alerts: []}
      - eval_time: 6m
        alertname: OpenClawMCPServerDown
        exp_alerts:
          - exp_labels: {severity: critical, server: a}
            exp_annotations:
              summary: MCP server a serves no calls.
              description: Run openclaw mcp doctor a.

  - name: a missing login pages
    interval: 1m
    input_series:
      - {series: 'openclaw_mcp_server_condition{server="a",type="Authorized"}', values: 1 1 0x5}
      - {series: 'openclaw_mcp_server_condition{server="idle",type="Connected"}', values: 0x7}
    alert_rule_test:
      - {eval_time: 2m, alertname: OpenClawMCPServerUnauthorized, exp_alerts: []}
      - eval_time: 4m
        alertname: OpenClawMCPServerUnauthorized
        exp_alerts:
          - exp_labels: {severity: critical, server: a, type: Authorized}
            exp_annotations:
              summary: MCP server a has no usable credential.
              description: Run openclaw mcp login a, or correct its secret.

  - name: a crash loop warns, and one crash or a counter reset does not
    interval: 1m
    input_series:
      - {series: 'openclaw_mcp_server_restarts_total{server="a"}', values: 0+1x20}
      - {series: 'openclaw_mcp_server_restarts_total{server="once"}', values: 0x9 1x10}
      - {series: 'openclaw_mcp_server_restarts_total{server="reset"}', values: 50x9 0x10}
    alert_rule_test:
      - {eval_time: 3m, alertname: OpenClawMCPServerRestarting, exp_alerts: []}
      - eval_time: 15m
        alertname: OpenClawMCPServerRestarting
        exp_alerts:
          - exp_labels: {severity: warning, server: a}
            exp_annotations:
              summary: MCP server a keeps losing its connection.
              description: Run openclaw mcp logs a.

  - name: a failed rollout warns only while the old entry serves
    interval: 1m
    input_series:
      - {series: 'openclaw_mcp_server_condition{server="a",type="UpToDate"}', values: 0x15}
      - {series: 'openclaw_mcp_server_up{server="a"}', values: 1x15}
      - {series: 'openclaw_mcp_server_condition{server="down",type="UpToDate"}', values: 0x15}
      - {series: 'openclaw_mcp_server_up{server="down"}', values: 0x15}
    alert_rule_test:
      - {eval_time: 9m, alertname: OpenClawMCPRolloutStuck, exp_alerts: []}
      - eval_time: 11m
        alertname: OpenClawMCPRolloutStuck
        exp_alerts:
          - exp_labels: {severity: warning, server: a, type: UpToDate}
            exp_annotations:
              summary: MCP server a still serves its previous entry.
              description: Run openclaw mcp status, then mend or revert the edit.

  - name: failures count, but not a tool's own errors or a caller's mistakes
    interval: 1m
    input_series:
      - {series: 'openclaw_mcp_tool_calls_total{server="a",tool="t",outcome="ok"}', values: 0+94x20}
      - {series: 'openclaw_mcp_tool_calls_total{server="a",tool="t",outcome="timeout"}', values: 0+6x20}
      - {series: 'openclaw_mcp_tool_calls_total{server="few",tool="t",outcome="ok"}', values: 0+96x20}
      - {series: 'openclaw_mcp_tool_calls_total{server="few",tool="t",outcome="timeout"}', values: 0+4x20}
      - {series: 'openclaw_mcp_tool_calls_total{server="picky",tool="t",outcome="tool_error"}', values: 0+50x20}
      - {series: 'openclaw_mcp_tool_calls_total{server="picky",tool="t",outcome="blocked"}', values: 0+50x20}
      - {series: 'openclaw_mcp_tool_calls_total{outcome="unavailable"}', values: 0+50x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: OpenClawMCPCallsFailing, exp_alerts: []}
      - eval_time: 15m
        alertname: OpenClawMCPCallsFailing
        exp_alerts:
          - exp_labels: {severity: warning, server: a}
            exp_annotations:
              summary: Over 5% of the calls to MCP server a fail.
              description: Run openclaw mcp logs a.

  - name: slow calls warn
    interval: 1m
    input_series:
      - {series: 'openclaw_mcp_tool_call_duration_seconds_bucket{server="a",le="30"}', values: 0+90x25}
      - {series: 'openclaw_mcp_tool_call_duration_seconds_bucket{server="a",le="60"}', values: 0+100x25}
      - {series: 'openclaw_mcp_tool_call_duration_seconds_bucket{server="a",le="+Inf"}', values: 0+100x25}
      - {series: 'openclaw_mcp_tool_call_duration_seconds_bucket{server="b",le="30"}', values: 0+96x25}
      - {series: 'openclaw_mcp_tool_call_duration_seconds_bucket{server="b",le="60"}', values: 0+100x25}
      - {series: 'openclaw_mcp_tool_call_duration_seconds_bucket{server="b",le="+Inf"}', values: 0+100x25}
    alert_rule_test:
      - {eval_time: 14m, alertname: OpenClawMCPCallsSlow, exp_alerts: []}
      - eval_time: 20m
        alertname: OpenClawMCPCallsSlow
        exp_alerts:
          - exp_labels: {severity: warning, server: a}
            exp_annotations:
              summary: Over 5% of the calls to MCP server a take more than 30 s.
              description: Check the server, its maxConcurrentCalls, and approvals that wait.

  - name: a token that is not renewed warns, unless a login is already asked for
    interval: 1m
    input_series:
      - {series: 'openclaw_mcp_oauth_token_expiry_timestamp_seconds{server="a"}', values: 90x12}
      - {series: 'openclaw_mcp_oauth_token_expiry_timestamp_seconds{server="renewed"}', values: 90+60x12}
      - {series: 'openclaw_mcp_oauth_token_expiry_timestamp_seconds{server="login"}', values: 90x12}
      - {series: 'openclaw_mcp_server_condition{server="login",type="Authorized"}', values: 0x12}
    alert_rule_test:
      - {eval_time: 6m, alertname: OpenClawMCPTokenExpired, exp_alerts: []}
      - eval_time: 8m
        alertname: OpenClawMCPTokenExpired
        exp_alerts:
          - exp_labels: {severity: warning, server: a}
            exp_annotations:
              summary: The access token of MCP server a has expired and was not renewed.
              description: Check that its issuer is reachable, or run openclaw mcp login a.

  - name: an invalid config warns until it is mended
    interval: 1m
    input_series:
      - {series: 'openclaw_mcp_config_valid', values: 0x7 1}
    alert_rule_test:
      - {eval_time: 4m, alertname: OpenClawMCPConfigInvalid, exp_alerts: []}
      - eval_time: 6m
        alertname: OpenClawMCPConfigInvalid
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The MCP config has a fault, and its last good form stays in force.
              description: Run openclaw mcp status for the file and line.
      - {eval_time: 8m, alertname: OpenClawMCPConfigInvalid, exp_alerts: []}

  - name: replicas that disagree warn
    interval: 1m
    input_series:
      - {series: 'openclaw_mcp_config_info{job="j",instance="x",hash="1"}', values: 1x20}
      - {series: 'openclaw_mcp_config_info{job="j",instance="y",hash="2"}', values: 1x20}
      - {series: 'openclaw_mcp_config_info{job="k",instance="x",hash="1"}', values: 1x20}
      - {series: 'openclaw_mcp_config_info{job="k",instance="y",hash="1"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: OpenClawMCPConfigDiverged, exp_alerts: []}
      - eval_time: 16m
        alertname: OpenClawMCPConfigDiverged
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations:
              summary: MCP controllers of one job have read different configs.
              description: Compare the hashes in openclaw mcp status, and check the delivery.

  - name: a full disk warns
    interval: 1m
    input_series:
      - {series: 'openclaw_mcp_state_writable', values: 0x7}
    alert_rule_test:
      - {eval_time: 4m, alertname: OpenClawMCPStateUnwritable, exp_alerts: []}
      - eval_time: 6m
        alertname: OpenClawMCPStateUnwritable
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The MCP controller cannot write to its state folder.
              description: Free space or correct the mode, then run openclaw mcp reload.

  - name: a queue that never empties warns
    interval: 1m
    input_series:
      - {series: 'openclaw_mcp_reconcile_queue_depth', values: 9x4 0 3x12}
    alert_rule_test:
      - {eval_time: 11m, alertname: OpenClawMCPReconcileBacklog, exp_alerts: []}
      - eval_time: 17m
        alertname: OpenClawMCPReconcileBacklog
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The MCP controller is behind with its reconciles.
              description: Check its CPU, and its log at --log-level debug.
