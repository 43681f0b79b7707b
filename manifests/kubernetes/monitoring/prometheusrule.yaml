# The spec is ../../prometheus/rules.yaml, indented. Edit that file first; a test holds the two equal.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: openclaw-mcp
spec:
  groups:
    - name: openclaw-mcp
      rules:
        - alert: OpenClawMCPControllerDown
          expr: up{job="openclaw-mcp"} == 0 or absent(up{job="openclaw-mcp"})
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: An MCP controller cannot be scraped.
            description: Check that it runs, and that --metrics-addr is reachable.
        - alert: OpenClawMCPServerDown
          expr: |
            openclaw_mcp_server_up == 0
            unless ignoring (type) openclaw_mcp_server_condition{type="Authorized"} == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: MCP server {{ $labels.server }} serves no calls.
            description: Run openclaw mcp doctor {{ $labels.server }}.
        - alert: OpenClawMCPServerUnauthorized
          expr: openclaw_mcp_server_condition{type="Authorized"} == 0
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: MCP server {{ $labels.server }} has no usable credential.
            description: Run openclaw mcp login {{ $labels.server }}, or correct its secret.
        - alert: OpenClawMCPServerRestarting
          expr: increase(openclaw_mcp_server_restarts_total[15m]) > 5
          labels: {severity: warning}
          annotations:
            summary: MCP server {{ $labels.server }} keeps losing its connection.
            description: Run openclaw mcp logs {{ $labels.server }}.
        - alert: OpenClawMCPRolloutStuck
          expr: |
            openclaw_mcp_server_condition{type="UpToDate"} == 0
            and ignoring (type) openclaw_mcp_server_up == 1
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: MCP server {{ $labels.server }} still serves its previous entry.
            description: Run openclaw mcp status, then mend or revert the edit.
        - alert: OpenClawMCPCallsFailing
          expr: |
            sum without (tool, outcome) (rate(openclaw_mcp_tool_calls_total{server!="", outcome=~"server_error|unavailable|overloaded|timeout|outcome_unknown"}[5m]))
            / sum without (tool, outcome) (rate(openclaw_mcp_tool_calls_total[5m])) > 0.05
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Over 5% of the calls to MCP server {{ $labels.server }} fail.
            description: Run openclaw mcp logs {{ $labels.server }}.
        - alert: OpenClawMCPCallsSlow
          expr: histogram_quantile(0.95, rate(openclaw_mcp_tool_call_duration_seconds_bucket[5m])) > 30
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Over 5% of the calls to MCP server {{ $labels.server }} take more than 30 s.
            description: Check the server, its maxConcurrentCalls, and approvals that wait.
        - alert: OpenClawMCPTokenExpired
          expr: |
            openclaw_mcp_oauth_token_expiry_timestamp_seconds < time()
            unless ignoring (type) openclaw_mcp_server_condition{type="Authorized"} == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The access token of MCP server {{ $labels.server }} has expired and was not renewed.
            description: Check that its issuer is reachable, or run openclaw mcp login {{ $labels.server }}.
        - alert: OpenClawMCPConfigInvalid
          expr: openclaw_mcp_config_valid == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The MCP config has a fault, and its last good form stays in force.
            description: Run openclaw mcp status for the file and line.
        - alert: OpenClawMCPConfigDiverged
          expr: count by (job, namespace) (count by (job, namespace, hash) (openclaw_mcp_config_info)) > 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: MCP controllers of one job have read different configs.
            description: Compare the hashes in openclaw mcp status, and check the delivery.
        - alert: OpenClawMCPStateUnwritable
          expr: openclaw_mcp_state_writable == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The MCP controller cannot write to its state folder.
            description: Free space or correct the mode, then run openclaw mcp reload.
        - alert: OpenClawMCPReconcileBacklog
          expr: openclaw_mcp_reconcile_queue_depth > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The MCP controller is behind with its reconciles.
            description: Check its CPU, and its log at --log-level debug.
