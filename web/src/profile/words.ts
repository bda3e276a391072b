import type { Operator, Source } from "../data";
import { joined, known, share, time } from "../format";

// Dark text can be read on each, and each on either theme's background.
const COLOURS: Record<string, string> = {
  matmul: "#74a6f7",
  convolution: "#4cc3b0",
  attention: "#b198f2",
  recurrent: "#d9a0e6",
  normalisation: "#f0c24f",
  softmax: "#f29cc3",
  activation: "#86cf74",
  elementwise: "#c6d65f",
  pooling: "#72d2ec",
  reduction: "#cfa378",
  resize: "#aebff0",
  "data movement": "#f79d5c",
  quantisation: "#f08080",
  "control flow": "#c4b9a5",
  unattributed: "var(--hatch)",
};

export const colourOf = (family = "") => COLOURS[family] ?? "#a9b2be";

export const operatorTip = (op: Operator) => [
  op.short_label,
  joined(
    op.type !== op.name && op.type,
    `${time(op.self_ns)} per run`,
    known(op.device_ns, (ns) => `device ${time(ns)}`),
    share(op.share),
  ),
];

export const inputText = ({ name, shape }: Source["inputs"][number]) =>
  `${name} ${shape.join("x") || "scalar"}`;

// Inputs that all have one shape give it once.
export const briefShape = (shape: string) => shape.replace(/^([^,]+)(, \1)+$/, "$1");

export const settingsText = ({ settings }: Source) =>
  joined(
    ...Object.entries(settings).map(([name, value]) =>
      name === "backend" ? value : `${name} ${value}`,
    ),
  );

export const machineText = ({ target, machine, processor }: Source) =>
  joined(
    target,
    machine,
    known(processor.governor, (name) => `governor ${name}`),
    known(processor.celsius, (heat) => `${heat.toFixed(0)}\u00a0°C`),
    known(processor.throttled, (is) =>
      is ? `throttled by ${processor.throttled_by}` : "not throttled",
    ),
  );
