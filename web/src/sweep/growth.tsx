import { useMemo, useState } from "preact/hooks";
import type { Profile } from "../data";
import { delta, known, number, time } from "../format";
import { Note, Section, Switch } from "../parts/layout";
import type { Selection } from "../parts/selection";
import { Legend, type Slice, total } from "../parts/stack";
import { type Column, Table } from "../parts/table";
import { Name } from "../parts/text";
import { colourOf } from "../profile/words";
import { SizeBars } from "./bars";
import { type Sweep, sizeOf, sizeText } from "./peers";

interface Growing {
  name: string;
  family: string;
  from: number;
  to: number;
}

function slices({ families, summary }: Profile): Slice[] {
  const onDevice = summary.clock === "device";
  const times = families.map((one) => [one.label, onDevice ? one.device : one.self] as const);
  return [...times, ["unattributed", onDevice ? 0 : (summary.unattributed_ns ?? 0)] as const].map(
    ([name, size]) => ({ name, size, paint: colourOf(name), figure: time(size) }),
  );
}

// The name that each operator is summed under: its family, or its layer with blocks folded.
function namesOf({ summary, folds }: Profile, by: string) {
  const names = summary.operators.map((op) => (by === "Family" ? op.family : op.short_label));
  if (by === "Layer")
    for (const { label, members } of folds) for (const id of members) names[id] = label;
  return names;
}

function growthOf(first: Profile, last: Profile, by: string) {
  const rows = new Map<string, Growing>();
  const add = (name: string, family: string, end: "from" | "to", ns: number) => {
    const row = rows.get(name) ?? { name, family, from: 0, to: 0 };
    row[end] += ns;
    rows.set(name, row);
  };
  // Blocks fold only where their shapes agree, so the last size decides the names for both.
  const lastNames = namesOf(last, by);
  const renamed = new Map(last.summary.operators.map((op, id) => [op.label, lastNames[id]]));
  for (const [end, profile] of [["from", first] as const, ["to", last] as const]) {
    if (by === "Family") {
      for (const { name, size } of slices(profile)) add(name, name, end, size);
      continue;
    }
    const { operators, clock } = profile.summary;
    for (const op of operators) {
      const ns = clock === "device" ? (op.device_ns ?? 0) : op.self_ns;
      add(renamed.get(op.label) ?? op.short_label, op.family, end, ns);
    }
  }
  return [...rows.values()].filter(({ from, to }) => from + to > 0);
}

const factor = ({ from, to }: Growing) => (from > 0 ? to / from : null);
const columnsOf = (by: string): Column<Growing>[] => [
  {
    title: by,
    key: (row) => row.name,
    cell: (row) => (
      <>
        <i class="swatch" style={{ background: colourOf(row.family) }} />
        <Name text={row.name} />
      </>
    ),
  },
  { title: "From", class: "figure roomy", key: (r) => r.from, cell: (r) => time(r.from) },
  { title: "To", class: "figure roomy", key: (r) => r.to, cell: (r) => time(r.to) },
  {
    title: "Added",
    class: "figure leading",
    key: (row) => row.to - row.from,
    cell: (row) => delta(row.to - row.from),
  },
  {
    title: "Growth",
    class: "figure",
    key: factor,
    cell: (row) => known(factor(row), (times) => `${number(times)}x`),
  },
];

export function Growth({ sweep, selection }: { sweep: Sweep; selection: Selection }) {
  const { profile, peers } = sweep;
  const [by, setBy] = useState("Family");
  const [first = profile, last = profile] = [peers[0], peers.at(-1)];
  const rows = useMemo(() => growthOf(first, last, by), [first, last, by]);
  const names = useMemo(() => namesOf(profile, by), [profile, by]);
  const picked: Selection = {
    selected: rows.findIndex(({ name }) => selection.chosen && name === names[selection.selected]),
    chosen: selection.chosen,
    // Operators are in order of falling time, so a row leads to its slowest operator.
    select: (row) => {
      const op = names.indexOf(rows[row]?.name ?? "");
      if (op >= 0) selection.select(op);
    },
  };
  // Every bar has its families in the same order, which is their order at the largest size.
  const atLast = new Map(slices(last).map(({ name, size }) => [name, size]));
  const ordered = (one: Profile) =>
    slices(one).sort((a, b) => (atLast.get(b.name) ?? 0) - (atLast.get(a.name) ?? 0));
  const least = total(slices(last)) / 200;
  return (
    <Section
      id="growth"
      title={profile.phase ? `What grows in ${profile.phase.name}` : "What grows"}
      tools={<Switch label="Growth by" options={["Family", "Layer"]} value={by} set={setBy} />}
    >
      <SizeBars {...sweep} slices={ordered} size={(one) => total(slices(one))} format={time} />
      <Legend
        slices={ordered(last)
          .filter(({ size }) => size > least)
          .map(({ name, paint }) => ({ name, paint }))}
      />
      <Table rows={rows} columns={columnsOf(by)} firstRows={6} {...picked} />
      <Note>
        Each bar is the mean {profile.summary.clock === "device" && "device "}time of a run. The
        table goes from {sizeText(first, peers)} to {sizeText(last, peers)}
        {sizeOf(first) > 0 &&
          `, which is ${number(sizeOf(last) / sizeOf(first))} times the ${profile.phase ? "context" : "input"}`}
        .
      </Note>
    </Section>
  );
}
