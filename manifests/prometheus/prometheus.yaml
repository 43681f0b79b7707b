# Scrapes a controller that runs with --metrics-addr 127.0.0.1:9464, as the systemd unit does.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [rules.yaml]
scrape_configs:
  - job_name: openclaw-mcp
    static_configs:
      - targets: ["127.0.0.1:9464"]
