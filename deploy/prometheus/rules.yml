# Alerts for workers that are scraped under job="matchwarden".
groups:
  - name: matchwarden
    rules:
      - alert: MatchwardenDown
        expr: up{job="matchwarden"} == 0 or matchwarden_ready{job="matchwarden"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A worker is down, or cannot finish recovering.
      - alert: MatchwardenRestarting
        expr: changes(process_start_time_seconds{job="matchwarden"}[15m]) > 2
        labels: { severity: warning }
        annotations:
          summary: A worker keeps exiting. Its last log line has the cause.
      - alert: MatchwardenSlow
        expr: >-
          histogram_quantile(0.99, sum by (le)
          (rate(matchwarden_latency_seconds_bucket{job="matchwarden"}[5m]))) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Verdicts come too late to act on. Add workers.
      - alert: MatchwardenFallingBehind
        expr: >-
          deriv(sum(matchwarden_lag_records{job="matchwarden"})[10m:1m]) > 0
          and sum(matchwarden_lag_records{job="matchwarden"}) > 1000
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The workers are falling behind, or wait for the schema registry.
      - alert: MatchwardenSkippedRecords
        # A worker reports these as it starts, so a rate would miss them.
        expr: matchwarden_skipped_records_total{job="matchwarden"} > 0
        labels: { severity: critical }
        annotations:
          summary: Kafka deleted records before they were read. The log names their offsets.
      - alert: MatchwardenDeadLetters
        expr: sum(rate(matchwarden_dead_letters_total{job="matchwarden"}[5m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A backend sends bad records. Read their reason on the dead-letter topic.
      - alert: MatchwardenHttpErrors
        expr: sum(rate(matchwarden_http_errors_total{job="matchwarden", status=~"5.."}[5m])) > 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Backends or moderators are being turned away.
      - alert: MatchwardenUrgentCaseWaits
        expr: max(matchwarden_queue_age_seconds{job="matchwarden", urgency="3"}) > 1800
        labels: { severity: warning }
        annotations:
          summary: A case about a life or a child has waited for half an hour.
      - alert: MatchwardenBlockingMore
        expr: >-
          sum(rate(matchwarden_verdicts_total{job="matchwarden", action="block"}[10m]))
          / sum(rate(matchwarden_verdicts_total{job="matchwarden"}[10m]))
          > 0.01 + 2 * sum(rate(matchwarden_verdicts_total{job="matchwarden", action="block"}[1h] offset 1h))
          / sum(rate(matchwarden_verdicts_total{job="matchwarden"}[1h] offset 1h))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The share of blocked lines has doubled. The chat, the model or the policy has changed.
