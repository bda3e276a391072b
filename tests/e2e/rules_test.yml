rule_files: [../../deploy/prometheus-rules.yml]
evaluation_interval: 1m
tests:
  # After two hours, the runs of "moved" take 10 to 100 ms where they took under 10.
  - interval: 1m
    input_series:
      - {series: 'opmeter_inference_duration_seconds_bucket{model="moved",le="0.01"}', values: 0+600x120 72000+0x40}
      - {series: 'opmeter_inference_duration_seconds_bucket{model="moved",le="0.1"}', values: 0+600x160}
      - {series: 'opmeter_inference_duration_seconds_bucket{model="moved",le="+Inf"}', values: 0+600x160}
      - {series: 'opmeter_inference_duration_seconds_count{model="moved"}', values: 0+600x160}
      - {series: 'opmeter_inference_duration_seconds_bucket{model="steady",le="0.01"}', values: 0+600x160}
      - {series: 'opmeter_inference_duration_seconds_bucket{model="steady",le="+Inf"}', values: 0+600x160}
      - {series: 'opmeter_inference_duration_seconds_count{model="steady"}', values: 0+600x160}
      - {series: 'opmeter_failed_runs_total{model="moved"}', values: 0+1x160}
      - {series: 'opmeter_failed_runs_total{model="steady"}', values: 0+0x120 0+60x40}
      - {series: 'opmeter_unclosed_exits_total{state="busy"}', values: 3+0x142 4+0x20}
      - {series: 'opmeter_unclosed_exits_total{state="idle"}', values: 0+1x160}
      - {series: 'opmeter_recorder_losses_total{kind="overwritten_events"}', values: 0+999x160}
      - {series: 'opmeter_recorder_losses_total{kind="dropped_events"}', values: 0+0x120 0+5x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 2h, exp_samples: []}
      - expr: count by (alertname, model, kind) (ALERTS{alertstate="firing"})
        eval_time: 145m
        exp_samples:
          - {labels: '{alertname="OpmeterLatencyRose",model="moved"}', value: 1}
          - {labels: '{alertname="OpmeterRunsFail",model="steady"}', value: 1}
          - {labels: '{alertname="OpmeterProcessDied"}', value: 1}
          - {labels: '{alertname="OpmeterFiguresIncomplete",kind="dropped_events"}', value: 1}
  # A restart that finds no saved counts starts them from 0.
  - interval: 1m
    input_series:
      - {series: 'opmeter_start_time_seconds{instance="a"}', values: 1+0x10 2+0x20}
      - {series: 'opmeter_inference_duration_seconds_count{instance="a"}', values: 90000+60x10 60+60x20}
      - {series: 'opmeter_unclosed_exits_total{instance="a",state="busy"}', values: 9+0x10 0+0x20}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[1h])', eval_time: 30m, exp_samples: []}
      - expr: max(max_over_time(model:opmeter_runs:rate5m[1h]))
        eval_time: 30m
        exp_samples: [{labels: '{}', value: 1}]
