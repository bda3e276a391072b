// What src/report/html/html.cc writes. `Summary` and `Comparison` are the parts of docs/json.md that
// the page reads. Times are nanoseconds, and an operator is known by its place in `operators`.

export type Both<T> = [a: T, b: T];

export interface Warning {
  code: string;
  message: string;
}

export interface Source {
  file: string | null;
  model: string | null;
  model_hash: string | null;
  machine: string | null;
  target: string | null;
  processor: {
    governor: string | null;
    celsius: number | null;
    throttled: boolean | null;
    throttled_by: string | null;
  };
  settings: Record<string, string>;
  inputs: { name: string; type: string; shape: number[]; values: string }[];
  dims: Record<string, number>;
  guessed: string[];
  workload: string | null;
}

export interface Distribution {
  count: number;
  least: number;
  median: number;
  most: number;
  low: number;
  width: number;
  bins: number[];
  beyond: number;
}

export interface SourceNode {
  name: string;
  type: string;
}

export interface Cost {
  bytes: number;
  arithmetic: string;
  flops_per_second: number | null;
  bytes_per_second: number | null;
  bound: string | null;
  roof_share: number | null;
  headroom_ns: number | null;
}

export interface Operator {
  name: string;
  label: string;
  short_label: string;
  type: string | null;
  short_type: string | null;
  family: string;
  backend: string | null;
  precision: string | null;
  calls: number;
  self_ns: number;
  total_ns: number;
  raw_ns: number | null;
  device_ns: number | null;
  share: number;
  kernels: { name: string; device_ns: number }[];
  queues_only: boolean;
  link: "unknown" | "linked" | "ambiguous" | "inserted";
  scope: string | null;
  flops: number | null;
  roofline: Cost | null;
  intensity: number | null;
  shapes: { text: string; share: number | null; inputs: string[]; outputs: string[] }[];
  more_shapes: number;
  nodes: SourceNode[];
  more_nodes: number;
  per_call: Distribution | null;
  per_kernel: Distribution | null;
}

export interface Finding {
  code: string;
  message: string;
  next_step: string;
  command: string | null;
  at_stake_ns: number | null;
  share: number;
  operators: number[];
  more_operators: number;
  folders_cut: boolean;
}

export interface Roof {
  threads: number;
  instructions: string;
  flops_per_second: Record<string, number>;
  bandwidth: { bytes: number; bytes_per_second: number }[];
}

export interface LiveTensor {
  tensor: string;
  node: string;
  bytes: number;
  shape: string;
}

export interface Memory {
  peak_bytes: number;
  peak_stage: "load" | "run";
  load_peak_bytes: number;
  run_peak_bytes: number;
  parts: { name: string; label: string; bytes: number; measured: boolean }[];
  unexplained_bytes: number; // With the parts it adds up to `run_peak_bytes`. It may be negative.
  weights_bytes: number;
  peak_activation_bytes: number | null;
  peak_at: string | null;
  live_at_peak: LiveTensor[];
  over_run: { node: string; bytes: number }[];
}

export interface Summary {
  source: Source;
  runs: Record<"total" | "used" | "failed", number | null>;
  latency_ns: Record<"first" | "mean" | "median" | "p90" | "p99" | "max", number | null>;
  median_uncertainty: number | null;
  load_ns: number | null;
  runs_per_second: number | null;
  cpu_ns: number | null;
  peak_memory_bytes: number | null;
  memory: Memory | null;
  profiler: { runs: number; overhead: number } | null;
  linked_share: number | null;
  operators: Operator[];
  clock: "host" | "device";
  unattributed_ns: number | null;
  roofline: { modelled_share: number; flops: number; bytes: number; roof: Roof | null } | null;
  findings: Finding[];
  warnings: Warning[];
}

export interface Group {
  label: string;
  self: number;
  device: number;
  share: number;
  operators: number;
}

export type Branch = { parent: number | null } & ({ op: number } | { group: Group });

export type Bar = [
  start: number,
  duration: number,
  lane: number,
  op: number | null,
  name: number | null,
  calls: number,
];

export interface RunTimeline {
  run: number | null;
  duration: number | null;
  length: number;
  synthetic: boolean;
  whole: boolean; // It is false if the run failed, or if a recording overwrote some of its events.
  lanes: { track: string; on_device: boolean; depth: number }[];
  bars: Bar[];
  names: string[];
  calls: number;
  merged: number;
  left_out: number;
}

// A stretch of no runs is one run that failed.
export type Stretch = [first: number, runs: number, least: number, median: number, most: number];

export interface Titles {
  title: string;
  runtime: string;
  step: string | null;
}

export interface Phase {
  name: "prefill" | "decode";
  context: number;
  tokens_per_second: number | null;
  attention_share: number | null;
  cache_bytes: number | null;
}

export interface SizeBand {
  from: string;
  to: string;
  elements: number;
  runs: number;
  failed: number;
  median: number | null;
  most: number | null;
  time: number;
}

export interface Traffic {
  sizes: SizeBand[];
  memory: { pid: number; end: number; points: [at: number, bytes: number][] }[];
  more_processes: number;
}

export interface FailedRun {
  number: number; // Within its session, from 1.
  session: number;
  pid: number;
  shape: string;
  start_unix_ms: number;
  duration: number;
}

export interface Failures {
  runs: FailedRun[]; // The latest of the runs that the recording still has, oldest first.
  kept: number; // How many failed runs it still has.
  several_sessions: boolean;
  shapes: { shape: string; failed: number; runs: number }[];
  more_shapes: number;
  errors: { type: string; count: number; latest: string }[];
  more_errors: number;
}

export interface Profile extends Titles {
  side: "A" | "B" | null;
  summary: Summary;
  whole: number;
  device: number | null;
  unattributed_share: number;
  p90_is_sure: boolean;
  p99_is_sure: boolean;
  latency: Distribution | null;
  series: Stretch[];
  folds: { label: string; members: number[]; odd: number | null }[];
  phase: Phase | null;
  traffic: Traffic | null;
  failures: Failures | null; // Only of a recording.
  others: Group;
  families: Group[];
  backends: Group[];
  scopes: Branch[];
  types: Branch[];
  timeline: RunTimeline | null;
  partitions: string[];
  recording: string[] | null;
  way_to_operators: [words?: string, command?: string];
}

export interface Times {
  a_ns: number;
  b_ns: number;
  delta_ns: number;
}

export interface GroupSide {
  operators: number;
  names: string[];
  node_count: number;
  nodes: SourceNode[];
  shapes: string[];
  by_process: number[];
}

export interface ChangedGroup extends Times {
  label: string;
  what: string;
  matched_by: string | null;
  low_ns: number | null;
  high_ns: number | null;
  significant: boolean | null;
  sides: Both<GroupSide>;
}

export interface Ratio {
  estimate: number;
  low: number | null;
  high: number | null;
}

export interface LayerError {
  node: string;
  lost_db: number;
  sqnr_db: number | null;
  a_ns: number;
  b_ns: number;
}

// Each side's `live_at_peak` has only the tensors that are in `tensors`.
export interface MemoryChange {
  a: Memory;
  b: Memory;
  tensors: { tensor: string; a_bytes: number; b_bytes: number }[];
}

export interface Gate {
  result: "passed" | "failed" | "inconclusive";
  sentence: string;
}

export interface Comparison {
  verdict: "slower" | "faster" | "same" | "inconclusive" | "descriptive";
  ratio: Ratio;
  metric: string;
  threshold: number;
  a: { source: Source; peak_memory_bytes: number | null };
  b: { source: Source; peak_memory_bytes: number | null };
  memory: MemoryChange | null;
  changes: { name: string; a: string | null; b: string | null }[];
  whole: Times & { basis: string };
  unattributed: Times;
  matched_share: number | null;
  groups: ChangedGroup[];
  quantisation: {
    gain_ns: number;
    slower: { nodes: string[]; gain_ns: number; why: string }[];
  } | null;
  warnings: Warning[];
}

export interface Compared {
  comparison: Comparison;
  sides: Both<Titles>;
  conclusion: string;
  evidence: string[];
  gates: Record<"time" | "memory", Gate | null>;
  more_tensors: number;
  figures: [label: string, a: string, b: string][];
  outputs: string[];
  layers: LayerError[];
  more_layers: number;
  mix: string[];
  exclude: string | null;
  steps: number[];
  after_steps: { groups: number; delta: number };
  unlisted: { groups: number; delta: number };
}

export interface Optimisation {
  title: string;
  conclusion: string;
  steps: { name: string; ratios: (Ratio & { text: string })[]; kept: boolean; notes: string[] }[];
  outcome: [label: string, items: string[]][];
  code: string[];
  warnings: Warning[];
}

export interface Report {
  optimisation: Optimisation | null;
  comparisons: Compared[];
  profiles: Profile[];
  more_profiles: number;
  processes: string[];
}
