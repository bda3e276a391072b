# Alerts on what `opmeter serve` gives. Add this file to `rule_files`, and suit the thresholds to
# your service. They go by the model's name, so a new version is judged against the old one.
groups:
  - name: opmeter
    rules:
      - record: model:opmeter_inference_duration_seconds:p99_5m
        expr: >-
          histogram_quantile(0.99, sum by (model, le) (
            rate(opmeter_inference_duration_seconds_bucket{error_type=""}[5m])))

      - record: model:opmeter_runs:rate5m
        expr: sum by (model) (rate(opmeter_inference_duration_seconds_count[5m]))

      # Buckets are up to 25% wide, and a p99 of under 300 runs is mostly chance.
      - alert: OpmeterLatencyRose
        expr: >-
          model:opmeter_inference_duration_seconds:p99_5m
            > 1.5 * quantile_over_time(0.5,
              (model:opmeter_inference_duration_seconds:p99_5m > 0)[1d:5m] offset 30m)
          and model:opmeter_runs:rate5m > 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The p99 of {{ $labels.model }} is over 1.5 times its usual level

      - alert: OpmeterRunsFail
        expr: sum by (model) (rate(opmeter_failed_runs_total[5m])) / model:opmeter_runs:rate5m > 0.01
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Over 1% of the runs of {{ $labels.model }} fail

      # Idle workers that a pool or a rollout ends leave their recordings unclosed too.
      - alert: OpmeterProcessDied
        expr: increase(opmeter_unclosed_exits_total{state="busy"}[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: A process died in the middle of its work; `opmeter show` says what it ran

      # Overwritten events are the normal course, and cost no total.
      - alert: OpmeterFiguresIncomplete
        expr: >-
          increase(opmeter_recorder_losses_total{kind=~"dropped_events|unnamed_events"}[10m]) > 0
          or increase(opmeter_export_losses_total[10m]) > 0
          or opmeter_recordings{state="skipped"} > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: opmeter loses data or skips a file; see the log of `opmeter serve`
