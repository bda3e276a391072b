import * as Plot from "@observablehq/plot";
import type { SizeBand, Traffic } from "../data";
import { bytes, byteTick, count, joined, known, share, tick, time, whole } from "../format";
import { Chart } from "../parts/chart";
import { Note, Section } from "../parts/layout";
import { Legend } from "../parts/stack";
import { briefShape } from "./words";

const HEIGHT = 200;
const FRAME = { marginTop: 12, marginLeft: 56, marginRight: 20, marginBottom: 36 };
const UPWARDS = { zero: true, nice: true, grid: true, ticks: 4, label: null, tickSize: 0 };
const LINES = ["#2f7fed", "#e8833a", "#2aa893", "#9b7be8", "#d9568f", "#a89a1f", "#3fb2d4", "#888"];

const shapes = ({ from, to }: SizeBand) =>
  from === to ? briefShape(from) : `${briefShape(from)} to ${briefShape(to)}`;

export function LatencyBySize({ traffic: { sizes } }: { traffic: Traffic }) {
  const points = sizes.filter((band) => band.median !== null);
  if (points.length < 2) return null;
  const all = sizes.reduce((sum, band) => sum + band.time, 0);
  const hasFailures = sizes.some((band) => band.failed > 0);
  const options = (width: number): Plot.PlotOptions => ({
    ...FRAME,
    x: { zero: true, ticks: width / 110, tickFormat: whole, label: "Elements in a run's inputs" },
    y: { ...UPWARDS, tickFormat: tick },
    marks: [
      Plot.ruleX(points, { x: "elements", y1: "median", y2: "most", stroke: "var(--line)" }),
      Plot.dot(points, { x: "elements", y: "most", r: 2.5, fill: "var(--slower)" }),
      Plot.lineY(points, { x: "elements", y: "median", stroke: "var(--accent)", marker: "circle" }),
    ],
  });
  const targets = points.map((band) => ({
    x: band.elements,
    tip: () => [
      shapes(band),
      joined(
        count(band.runs, "run"),
        `median ${known(band.median, time)}`,
        known(band.most, (ns) => `slowest ${time(ns)}`),
      ),
    ],
  }));
  return (
    <Section id="sizes" title="Latency by input size">
      <Chart label="Latency against input size" height={HEIGHT} {...{ options, targets }} />
      <Legend
        slices={[
          { name: "median", paint: "var(--accent)" },
          { name: "slowest run", paint: "var(--slower)" },
        ]}
      />
      <details>
        <summary>The figures of each size</summary>
        <table>
          <thead>
            <tr>
              <th>Input shapes</th>
              <th class="figure">Runs</th>
              {hasFailures && <th class="figure">Failed</th>}
              <th class="figure">Median</th>
              <th class="figure roomy">Slowest</th>
              <th class="figure roomy">Time share</th>
            </tr>
          </thead>
          <tbody>
            {sizes.map((band, i) => (
              <tr key={i}>
                <td class="shape">{shapes(band)}</td>
                <td class="figure">{whole(band.runs)}</td>
                {hasFailures && <td class="figure">{whole(band.failed)}</td>}
                <td class="figure">{known(band.median, time) ?? "–"}</td>
                <td class="figure roomy">{known(band.most, time) ?? "–"}</td>
                <td class="figure roomy">{all > 0 && share(band.time / all)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </details>
    </Section>
  );
}

export function MemoryOverTime({ traffic: { memory, more_processes } }: { traffic: Traffic }) {
  if (memory.length === 0) return null;
  const lines = memory.map(({ pid, end, points }, i) => {
    const [last = 0, size = 0] = points.at(-1) ?? [];
    const steps = [...points, [Math.max(end, last), size] satisfies [number, number]];
    return { name: `process ${pid}`, paint: LINES[i] ?? "", steps };
  });
  const options = (width: number): Plot.PlotOptions => ({
    ...FRAME,
    x: { zero: true, ticks: width / 110, tickFormat: tick, label: "Time since recording began" },
    y: { ...UPWARDS, tickFormat: byteTick },
    marks: lines.map(({ steps, paint }) =>
      Plot.line(steps, {
        curve: "step-after",
        stroke: paint,
        marker: steps.length < 4 && "circle",
      }),
    ),
  });
  const targets = lines.flatMap(({ name, steps }) =>
    steps.map(([x, size]) => ({
      x,
      y: lines.length > 1 ? size : undefined,
      tip: () => [bytes(size), `${name} at ${time(x)}`],
    })),
  );
  return (
    <Section id="resident" title="Memory over time">
      <Chart label="Resident memory over time" height={HEIGHT} {...{ options, targets }} />
      <Legend
        slices={lines.map(({ name, paint, steps }) => ({
          name,
          paint,
          figure: `up to ${bytes(Math.max(...steps.map(([, size]) => size)))}`,
        }))}
      />
      <Note>
        This is the resident memory of the whole process, and not only of this model. It is sampled,
        so it can miss a brief peak.
        {more_processes > 0 && ` Processes with a lower peak, not drawn: ${whole(more_processes)}.`}
      </Note>
    </Section>
  );
}
