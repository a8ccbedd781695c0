# For `promtool test rules`. Each alert is quiet at first, and fires later.
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - series: 'up{job="matchwarden"}'
        values: 1x9 0x9
    alert_rule_test:
      - { eval_time: 5m, alertname: MatchwardenDown }
      - eval_time: 15m
        alertname: MatchwardenDown
        exp_alerts:
          - exp_labels: { job: matchwarden, severity: critical }
            exp_annotations:
              summary: A worker is down, or cannot finish recovering.
  - interval: 1m
    input_series:
      - series: 'process_start_time_seconds{job="matchwarden"}'
        values: 1x9 2+1x9
    alert_rule_test:
      - { eval_time: 10m, alertname: MatchwardenRestarting }
      - eval_time: 15m
        alertname: MatchwardenRestarting
        exp_alerts:
          - exp_labels: { job: matchwarden, severity: warning }
            exp_annotations:
              summary: A worker keeps exiting. Its last log line has the cause.
  - interval: 1m
    input_series:
      - series: 'matchwarden_latency_seconds_bucket{job="matchwarden", le="0.1"}'
        values: 0+60x9 540x20
      - series: 'matchwarden_latency_seconds_bucket{job="matchwarden", le="5"}'
        values: 0+60x30
      - series: 'matchwarden_latency_seconds_bucket{job="matchwarden", le="+Inf"}'
        values: 0+60x30
    alert_rule_test:
      - { eval_time: 9m, alertname: MatchwardenSlow }
      - eval_time: 25m
        alertname: MatchwardenSlow
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Verdicts come too late to act on. Add workers.
  - interval: 1m
    input_series:
      - series: 'matchwarden_lag_records{job="matchwarden"}'
        values: 0+10x29 300+500x29
    alert_rule_test:
      - { eval_time: 29m, alertname: MatchwardenFallingBehind }
      - eval_time: 55m
        alertname: MatchwardenFallingBehind
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The workers are falling behind, or wait for the schema registry.
  - interval: 1m
    input_series:
      - series: 'matchwarden_skipped_records_total{job="matchwarden"}'
        values: 0x9 5x9
    alert_rule_test:
      - { eval_time: 5m, alertname: MatchwardenSkippedRecords }
      - eval_time: 15m
        alertname: MatchwardenSkippedRecords
        exp_alerts:
          - exp_labels: { job: matchwarden, severity: critical }
            exp_annotations:
              summary: Kafka deleted records before they were read. The log names their offsets.
  - interval: 1m
    input_series:
      - series: 'matchwarden_dead_letters_total{job="matchwarden"}'
        values: 3x9 4x9
    alert_rule_test:
      - { eval_time: 5m, alertname: MatchwardenDeadLetters }
      - eval_time: 11m
        alertname: MatchwardenDeadLetters
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A backend sends bad records. Read their reason on the dead-letter topic.
  - interval: 1m
    input_series:
      - series: 'matchwarden_http_errors_total{job="matchwarden", status="400"}'
        values: 0+60x30
      - series: 'matchwarden_http_errors_total{job="matchwarden", status="503"}'
        values: 0x9 0+60x20
    alert_rule_test:
      - { eval_time: 9m, alertname: MatchwardenHttpErrors }
      - eval_time: 25m
        alertname: MatchwardenHttpErrors
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Backends or moderators are being turned away.
  - interval: 1m
    input_series:
      - series: 'matchwarden_queue_age_seconds{job="matchwarden", urgency="3"}'
        values: 0+60x40
      - series: 'matchwarden_queue_age_seconds{job="matchwarden", urgency="0"}'
        values: 9999x40
    alert_rule_test:
      - { eval_time: 20m, alertname: MatchwardenUrgentCaseWaits }
      - eval_time: 35m
        alertname: MatchwardenUrgentCaseWaits
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A case about a life or a child has waited for half an hour.
  - interval: 1m
    input_series:
      - series: 'matchwarden_verdicts_total{job="matchwarden", action="allow"}'
        values: 0+990x180
      - series: 'matchwarden_verdicts_total{job="matchwarden", action="block"}'
        values: 0+10x139 1400+100x40
    alert_rule_test:
      - { eval_time: 135m, alertname: MatchwardenBlockingMore }
      - eval_time: 170m
        alertname: MatchwardenBlockingMore
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The share of blocked lines has doubled. The chat, the model or the policy has changed.
