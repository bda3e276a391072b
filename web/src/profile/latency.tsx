import * as Plot from "@observablehq/plot";
import type { Profile, Stretch } from "../data";
import { tick, time, whole } from "../format";
import { Chart } from "../parts/chart";
import { Histogram } from "../parts/histogram";
import { Note, Section } from "../parts/layout";

const HEIGHT = 170;

function Series({ series }: { series: Stretch[] }) {
  const all = series.map(([first, runs, least, median, most]) => ({
    run: first + 1,
    runs,
    least,
    median,
    most,
  }));
  const points = all.filter(({ runs }) => runs > 0);
  const failed = all.filter(({ runs }) => runs === 0);
  const each = points[0]?.runs ?? 1;
  const options = (width: number): Plot.PlotOptions => ({
    marginTop: 12,
    marginLeft: 56,
    marginRight: 12,
    marginBottom: 24,
    x: {
      label: null,
      ticks: Math.min(width / 90, all.length - 1),
      tickFormat: (run: number) => (Number.isInteger(run) ? whole(run) : ""),
    },
    y: { zero: true, nice: true, grid: true, ticks: 4, tickFormat: tick, label: null, tickSize: 0 },
    marks: [
      Plot.areaY(points, {
        x: "run",
        y1: "least",
        y2: "most",
        fill: "var(--accent)",
        opacity: 0.25,
      }),
      Plot.lineY(points, {
        x: "run",
        y: "median",
        stroke: "var(--accent)",
        marker: points.length <= 40 && "circle",
      }),
      Plot.dot(failed, { x: "run", y: "median", symbol: "times", stroke: "var(--slower)" }),
    ],
  });
  const targets = all.map(({ run, runs, least, median, most }) => ({
    x: run,
    tip: () =>
      runs <= 1
        ? [`Run ${whole(run)}${runs === 0 ? ", which failed" : ""}`, time(median)]
        : [
            `${whole(runs)} runs from run ${whole(run)}`,
            `median ${time(median)} · ${time(least)} to ${time(most)}`,
          ],
  }));
  return (
    <div>
      <Chart label="Latency of each run, in order" height={HEIGHT} {...{ options, targets }} />
      <Note>
        The runs that count in the latency, in order.
        {each > 1 && ` The line and the band are the median and range of each ${whole(each)} runs.`}
        {failed.length > 0 && " A cross is a run that failed."}
      </Note>
    </div>
  );
}

export function Latency({ profile }: { profile: Profile }) {
  const { latency, series } = profile;
  if (!latency || latency.count < 2) return null;
  const { p90, p99 } = profile.summary.latency_ns;
  const marks = [{ label: "median", at: latency.median }];
  if (profile.p90_is_sure && p90 !== null) marks.push({ label: "p90", at: p90 });
  if (profile.p99_is_sure && p99 !== null) marks.push({ label: "p99", at: p99 });
  return (
    <Section id="latency" title="Latency">
      <div class="pair">
        <div>
          <Histogram of={latency} noun="run" height={HEIGHT} marks={marks} />
        </div>
        {series.filter(([, runs]) => runs > 0).length > 1 && <Series series={series} />}
      </div>
    </Section>
  );
}
