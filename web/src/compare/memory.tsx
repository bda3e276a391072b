import { useMemo } from "preact/hooks";
import type { Both, Compared, LiveTensor, Memory, MemoryChange } from "../data";
import { byteDelta, bytes, count, known, shareDelta, signedBytes } from "../format";
import { Facts, Note, Section, type Tile, Tiles } from "../parts/layout";
import { PAINT_NOTE, partsOf, REST, slicesOf } from "../parts/memory";
import { type Selection, useItemSelection } from "../parts/selection";
import { Stack } from "../parts/stack";
import { type Column, Table } from "../parts/table";
import { Name, Path } from "../parts/text";
import { GateLine } from "./gate";
import { groupsByNode } from "./owners";
import { direction } from "./words";

const Change = ({ by }: { by: number }) => <span class={direction(by)}>{byteDelta(by)}</span>;

function Bars({ sides }: { sides: Both<Memory> }) {
  const largest = Math.max(1, ...sides.map((side) => side.run_peak_bytes));
  return (
    <div class="peaks">
      {sides.map((side, i) => (
        <div key={i}>
          <b>{"AB".charAt(i)}</b>
          <span class="figure">{bytes(side.run_peak_bytes)}</span>
          <Stack slices={slicesOf(side, sides)} part={side.run_peak_bytes / largest} />
        </div>
      ))}
    </div>
  );
}

// A part that one side lacks counts as nothing there, so the changes add up to the peak's.
function Parts({ sides }: { sides: Both<Memory> }) {
  const row = (label: string, figure: (side: Memory) => number | undefined, colour?: string) => {
    const [a, b] = sides.map(figure);
    return (
      <tr key={label} class={colour ? "part" : "total"}>
        <td>
          {colour && <i class="swatch" style={{ background: colour }} />}
          {label}
        </td>
        <td class="figure">{known(a, signedBytes) ?? "–"}</td>
        <td class="figure">{known(b, signedBytes) ?? "–"}</td>
        <td class="figure">
          <Change by={(b ?? 0) - (a ?? 0)} />
        </td>
      </tr>
    );
  };
  return (
    <table class="changes">
      <thead>
        <tr>
          <th>Part</th>
          <th class="figure">A</th>
          <th class="figure">B</th>
          <th class="figure">Change</th>
        </tr>
      </thead>
      <tbody>
        {partsOf(sides).map(({ name, label, colour }) =>
          row(label, (side) => side.parts.find((part) => part.name === name)?.bytes, colour),
        )}
        {row(REST.label, (side) => side.unexplained_bytes, REST.colour)}
        {row("Peak while running", (side) => side.run_peak_bytes)}
        {row("Peak while loading", (side) => side.load_peak_bytes)}
      </tbody>
    </table>
  );
}

interface Changed {
  tensor: string;
  bytes: Both<number>;
  live: Both<LiveTensor | undefined>;
}

function shapesOf({ live: [a, b] }: Changed) {
  if (a && b) return a.shape === b.shape ? a.shape : `${a.shape} → ${b.shape}`;
  return `${(a ?? b)?.shape ?? ""}, only at ${a ? "A" : "B"}'s peak`;
}

const change = ({ bytes: [a, b] }: Changed) => b - a;
const sideColumn = (side: 0 | 1): Column<Changed> => ({
  title: "AB".charAt(side),
  class: "figure roomy",
  key: (row) => row.bytes[side],
  cell: (row) => row.live[side] && bytes(row.bytes[side]),
});
const COLUMNS: Column<Changed>[] = [
  {
    title: "Tensor",
    key: (row) => row.tensor,
    cell: (row) => (
      <span>
        <Name text={row.tensor} />
        <small class="aside">{shapesOf(row)}</small>
      </span>
    ),
  },
  sideColumn(0),
  sideColumn(1),
  { title: "Change", class: "figure", key: change, cell: (row) => <Change by={change(row)} /> },
];

interface Props extends Selection {
  compared: Compared;
}

function Tensors({ compared, memory, ...selection }: Props & { memory: MemoryChange }) {
  const { comparison, more_tensors } = compared;
  const { a, b } = memory;
  const [rows, owners] = useMemo(() => {
    const live = (side: Memory, name: string) => side.live_at_peak.find((t) => t.tensor === name);
    const rows = memory.tensors.map(
      ({ tensor, a_bytes, b_bytes }): Changed => ({
        tensor,
        bytes: [a_bytes, b_bytes],
        live: [live(memory.a, tensor), live(memory.b, tensor)],
      }),
    );
    const groups = [groupsByNode(comparison, 0), groupsByNode(comparison, 1)] as const;
    const owner = (row: Changed, side: 0 | 1) => groups[side].get(row.live[side]?.node ?? "");
    return [rows, rows.map((row) => owner(row, 1) ?? owner(row, 0) ?? null)] as const;
  }, [memory, comparison]);
  const picked = useItemSelection(owners, selection);
  if (a.peak_activation_bytes === null || b.peak_activation_bytes === null)
    return <Note>Tensors cannot be compared, because a side's activations are unknown.</Note>;
  const peak = (side: Memory) => (
    <>
      Activations peak at {known(side.peak_activation_bytes, bytes)}
      {side.peak_at && " in "}
      <Path text={side.peak_at ?? ""} />
    </>
  );
  return (
    <>
      <h3>Tensors that made the difference in activations</h3>
      <Facts
        rows={[
          ["A", peak(a)],
          ["B", peak(b)],
        ]}
      />
      {rows.length === 0 ? (
        <Note>The same tensors are live at both peaks, with the same sizes.</Note>
      ) : (
        <Table
          rows={rows}
          columns={COLUMNS}
          firstRows={8}
          footer={more_tensors > 0 && `${count(more_tensors, "smaller change")} not listed`}
          {...picked}
        />
      )}
    </>
  );
}

function peakTiles({ comparison }: Compared): Tile[] {
  const [a, b] = [comparison.a.peak_memory_bytes, comparison.b.peak_memory_bytes];
  return [
    ["Change in the peak", !!a && !!b && byteDelta(b - a), a && b ? shareDelta(b / a - 1) : null],
    ["Peak of A → B", [a, b].map((peak) => (peak ? bytes(peak) : "unknown")).join(" → ")],
  ];
}

export function MemoryChanges(props: Props) {
  const { comparison, gates } = props.compared;
  const { memory } = comparison;
  if (!memory && !gates.memory) return null;
  return (
    <Section id="memory" title="Memory">
      <Tiles tiles={peakTiles(props.compared)} />
      <GateLine name="Memory" gate={gates.memory} />
      {memory ? (
        <>
          <Note>
            Each peak above is the median over the timed processes, and includes loading. The parts
            below were measured in separate processes, so their totals can differ from it.
          </Note>
          <h3>The parts of each peak while running</h3>
          <Bars sides={[memory.a, memory.b]} />
          <Parts sides={[memory.a, memory.b]} />
          <Note>
            {PAINT_NOTE}
            {Math.min(memory.a.unexplained_bytes, memory.b.unexplained_bytes) < 0 &&
              " A negative unexplained amount means that the parts add up to more than the peak."}
          </Note>
          <Tensors {...props} memory={memory} />
        </>
      ) : (
        <Note>
          To see which parts and tensors changed, compare the two models with{" "}
          <code>--by memory</code>.
        </Note>
      )}
    </Section>
  );
}
