import * as Plot from "@observablehq/plot";
import { useMemo } from "preact/hooks";
import type { Compared, LayerError } from "../data";
import { count, delta, deltaTick, known, time } from "../format";
import { Chart } from "../parts/chart";
import { Note, Section } from "../parts/layout";
import { type Selection, useItemSelection } from "../parts/selection";
import { type Column, Table } from "../parts/table";
import { Name } from "../parts/text";
import { groupsByNode } from "./owners";
import { direction } from "./words";

const decibels = (value: number) => `${value.toFixed(1)}\u00a0dB`;
const change = (layer: LayerError) => layer.b_ns - layer.a_ns;

const COLUMNS: Column<LayerError>[] = [
  { title: "Layer", key: (layer) => layer.node, cell: (layer) => <Name text={layer.node} /> },
  { title: "SQNR lost", class: "figure", key: (l) => l.lost_db, cell: (l) => decibels(l.lost_db) },
  {
    title: "SQNR",
    class: "figure roomy",
    key: (layer) => layer.sqnr_db,
    cell: (layer) => known(layer.sqnr_db, decibels) ?? "equal",
  },
  {
    title: "Time in A",
    class: "figure roomy",
    key: ({ a_ns }) => a_ns,
    cell: ({ a_ns }) => time(a_ns),
  },
  { title: "Change", class: "figure", key: change, cell: (layer) => delta(change(layer)) },
];

export function Layers({ compared, ...selection }: Selection & { compared: Compared }) {
  const { layers, more_layers, comparison } = compared;
  const owners = useMemo(() => {
    const groups = groupsByNode(comparison, 0);
    return layers.map(({ node }) => groups.get(node) ?? null);
  }, [layers, comparison]);
  const picked = useItemSelection(owners, selection);
  if (layers.length === 0) return null;
  const place = { x: change, y: "lost_db" };
  const options = (width: number): Plot.PlotOptions => ({
    marginTop: 24,
    marginLeft: 36,
    marginRight: 24,
    marginBottom: 36,
    grid: true,
    inset: 8,
    x: { ticks: width / 110, tickFormat: deltaTick, label: "Change in time, from A to B" },
    y: { zero: true, nice: true, ticks: 4, label: "SQNR lost in the layer, in dB" },
    marks: [
      Plot.ruleX([0], { stroke: "var(--dim)" }),
      Plot.dot(layers, {
        ...place,
        r: 4,
        fill: (layer) => `var(--${direction(change(layer)) || "dim"})`,
        fillOpacity: 0.75,
      }),
      Plot.dot(
        layers.filter((_, i) => i === picked.selected),
        { ...place, r: 7, stroke: "var(--text)" },
      ),
    ],
  });
  const targets = layers.map((layer, i) => ({
    x: change(layer),
    y: layer.lost_db,
    pick: () => picked.select(i),
    tip: () => [layer.node, `loses ${decibels(layer.lost_db)} · ${delta(change(layer))}`],
  }));
  return (
    <Section id="layers" title="Error by layer">
      <Chart label="Each layer's error against its time" height={240} {...{ options, targets }} />
      <Note>
        A layer near the top right loses much accuracy and saves little time. SQNR is the
        signal-to-quantisation-noise ratio of a layer's output, with the error from earlier layers.
        "SQNR lost" is how far the layer's own error would lower an SQNR of 40 dB.
      </Note>
      <Table
        rows={layers}
        columns={COLUMNS}
        firstRows={8}
        footer={more_layers > 0 && `${count(more_layers, "layer")} with less loss not listed`}
        {...picked}
      />
    </Section>
  );
}
