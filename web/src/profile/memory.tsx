import * as Plot from "@observablehq/plot";
import { useMemo } from "preact/hooks";
import type { LiveTensor, Memory, Profile } from "../data";
import { bytes, byteTick, known, share, whole } from "../format";
import { Chart } from "../parts/chart";
import { Note, Section, Tiles } from "../parts/layout";
import { PAINT_NOTE, slicesOf } from "../parts/memory";
import { type Selection, useItemSelection } from "../parts/selection";
import { Legend, Stack } from "../parts/stack";
import { type Column, Table } from "../parts/table";
import { Name, Path } from "../parts/text";
import { SizeBars } from "../sweep/bars";
import type { Sweep } from "../sweep/peers";

// The operator that ran each source node. A node that the runtime inserted goes by its own name.
function useOwners({ summary: { operators } }: Profile, items: { node: string }[]) {
  return useMemo(() => {
    const owners = new Map<string, number>();
    for (const [id, op] of operators.entries())
      for (const name of [op.name, op.label, ...op.nodes.map((node) => node.name)])
        if (!owners.has(name)) owners.set(name, id);
    return items.map(({ node }) => owners.get(node) ?? null);
  }, [operators, items]);
}

interface Props {
  profile: Profile;
  memory: Memory;
  selection: Selection;
}

function Curve({ profile, memory, selection }: Props) {
  const { selected, chosen, select } = useItemSelection(
    useOwners(profile, memory.over_run),
    selection,
  );
  const points = memory.over_run.map((point, i) => ({ ...point, at: i + 1 }));
  const most = Math.max(...points.map((point) => point.bytes));
  const peaks = points.filter((point) => point.bytes === most);
  const peak = peaks.find(({ node }) => node === memory.peak_at) ?? peaks[0];
  if (!peak) return null;
  const side = peak.at > points.length / 2 ? -1 : 1;
  const options = (width: number): Plot.PlotOptions => ({
    marginTop: 22,
    marginLeft: 56,
    marginRight: 12,
    marginBottom: 36,
    x: {
      ticks: Math.min(width / 90, points.length),
      tickFormat: (at: number) => (Number.isInteger(at) ? whole(at) : ""),
      label: "Operators, in the order in which they ran",
    },
    y: { nice: true, grid: true, ticks: 4, tickFormat: byteTick, label: null, tickSize: 0 },
    marks: [
      Plot.areaY(
        points.flatMap(({ at, bytes }) => [-0.5, 0.5].map((half) => ({ at: at + half, bytes }))),
        {
          x: "at",
          y1: 0,
          y2: "bytes",
          fill: "var(--accent)",
          fillOpacity: 0.35,
          stroke: "var(--accent)",
          strokeWidth: 0.75,
        },
      ),
      Plot.ruleX(chosen && selected >= 0 ? [selected + 1] : [], {
        stroke: "var(--accent)",
        strokeWidth: 2,
      }),
      Plot.dot([peak], { x: "at", y: "bytes", r: 4, fill: "var(--text)" }),
      Plot.text([peak], {
        x: "at",
        y: "bytes",
        text: () => `peak ${bytes(most)}`,
        fill: "var(--text)",
        textAnchor: side < 0 ? "end" : "start",
        dx: 6 * side,
        dy: -10,
      }),
    ],
  });
  const targets = points.map((point, i) => ({
    x: point.at,
    pick: () => select(i),
    tip: () => [point.node, `${bytes(point.bytes)} live`],
  }));
  return (
    <>
      <h3>Live activations over a run</h3>
      <Chart label="Live activations at each operator" height={200} {...{ options, targets }} />
    </>
  );
}

function LiveTensors({ profile, memory, selection }: Props) {
  const rows = memory.live_at_peak;
  const picked = useItemSelection(useOwners(profile, rows), selection);
  const all = memory.peak_activation_bytes;
  const columns: Column<LiveTensor>[] = [
    {
      title: "Tensor",
      key: (row) => row.tensor,
      cell: (row) => (
        <span>
          <Name text={row.tensor} />
          {row.node && !row.tensor.startsWith(row.node) && (
            <span class="note">
              from <Path text={row.node} />
            </span>
          )}
        </span>
      ),
    },
    { title: "Shape", class: "word shape", key: (row) => row.shape, cell: (row) => row.shape },
    { title: "Size", class: "figure leading", key: (r) => r.bytes, cell: (r) => bytes(r.bytes) },
    {
      title: "Share",
      class: "figure roomy",
      key: (row) => row.bytes,
      cell: (row) => (all ? share(row.bytes / all) : null),
    },
  ];
  if (rows.length === 0) return null;
  return (
    <>
      <h3>
        Tensors that are live when activations peak{memory.peak_at && ", in "}
        <Path text={memory.peak_at ?? ""} />
      </h3>
      <Table {...{ rows, columns }} firstRows={8} {...picked} />
    </>
  );
}

export function MemoryView({ sweep, selection }: { sweep: Sweep; selection: Selection }) {
  const { profile } = sweep;
  const { memory } = profile.summary;
  if (!memory) return null;
  const peers = sweep.peers.filter((one) => one.summary.memory);
  const all = [...peers.flatMap((one) => one.summary.memory ?? []), memory];
  const slices = slicesOf(memory, all);
  const shared = { profile, memory, selection };
  return (
    <Section id="memory" title="Memory">
      <Tiles
        tiles={[
          [
            "Peak",
            bytes(memory.peak_bytes),
            memory.peak_stage === "load" ? "while loading" : "while running",
          ],
          memory.peak_stage === "load"
            ? ["Peak while running", bytes(memory.run_peak_bytes)]
            : ["Peak while loading", bytes(memory.load_peak_bytes)],
          ["Weights", bytes(memory.weights_bytes)],
          ["Peak of activations", known(memory.peak_activation_bytes, bytes)],
        ]}
      />
      <div class="parts">
        <h3>The parts of the {bytes(memory.run_peak_bytes)} peak while running</h3>
        <Stack slices={slices} />
        <Legend slices={slices} />
      </div>
      <Note>
        {PAINT_NOTE}
        {memory.unexplained_bytes < 0 &&
          ` The parts add up to ${bytes(-memory.unexplained_bytes)} more than the peak, so some bytes are counted twice, or were not resident at that moment.`}
      </Note>
      {peers.length > 1 && (
        <>
          <h3>The peak while running, at each size</h3>
          <SizeBars
            {...sweep}
            peers={peers}
            slices={(one) => (one.summary.memory ? slicesOf(one.summary.memory, all) : [])}
            size={(one) => one.summary.memory?.run_peak_bytes ?? 0}
            format={bytes}
          />
        </>
      )}
      <Curve {...shared} />
      <LiveTensors {...shared} />
    </Section>
  );
}
