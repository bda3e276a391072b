import * as Plot from "@observablehq/plot";
import type { Operator, Profile, Roof } from "../data";
import { amount, bytes, count, joined, known, roughShare, share, time } from "../format";
import { Chart } from "../parts/chart";
import { Note, Section } from "../parts/layout";
import type { Selection } from "../parts/selection";
import { OperatorName } from "./operators";
import { colourOf, operatorTip } from "./words";

const GIGA = 1e9;
const MOST_LISTED = 8;

interface Point {
  id: number;
  op: Operator;
  x: number;
  y: number;
}

const weight = ({ op }: Point) => (op.queues_only ? (op.device_ns ?? 0) : op.self_ns);
const round = (value: number) => String(Number(value.toPrecision(3)));

// A slope for the fastest and the slowest memory, and a ceiling for each arithmetic in use.
function ceilings(roof: Roof | null, points: Point[]) {
  const used = new Set(points.map(({ op }) => op.roofline?.arithmetic));
  const peaks = Object.entries(roof?.flops_per_second ?? {})
    .filter(([type]) => used.has(type))
    .map(([type, rate]) => ({ y: rate / GIGA, label: `${type} ${amount(rate, "FLOP/s")}` }));
  const ends = new Set(peaks.length > 0 ? [roof?.bandwidth[0], roof?.bandwidth.at(-1)] : []);
  const slopes = [...ends].flatMap((end) => (end ? [end.bytes_per_second / GIGA] : []));
  return { peaks, slopes };
}

function Scatter(props: Selection & { points: Point[]; roof: Roof | null }) {
  const { points } = props;
  const { peaks, slopes } = ceilings(props.roof, points);
  const highest = Math.max(...peaks.map(({ y }) => y));
  const xs = [...points.map(({ x }) => x), ...slopes.map((slope) => highest / slope)];
  const ys = [...points, ...peaks].map(({ y }) => y);
  const [left, right] = [Math.min(...xs) / 2, Math.max(...xs) * 3];
  const [bottom, top] = [Math.min(...ys) / 2, Math.max(...ys) * 2];
  const decades = (from: number, to: number) => {
    const first = Math.ceil(Math.log10(from));
    const length = Math.floor(Math.log10(to)) - first + 1;
    return length < 2 ? 3 : Array.from({ length }, (_, i) => 10 ** (first + i));
  };

  const rises = slopes.map((slope) => {
    const x = Math.max(left, bottom / slope);
    return { x, y: x * slope, end: highest / slope };
  });
  const ink = { stroke: "var(--dim)", strokeWidth: 1.5 };
  const options = (): Plot.PlotOptions => ({
    marginTop: 24,
    marginLeft: 44,
    marginRight: 8,
    marginBottom: 36,
    grid: true,
    x: {
      type: "log",
      domain: [left, right],
      ticks: decades(left, right),
      tickFormat: round,
      label: "FLOPs per byte",
    },
    y: {
      type: "log",
      domain: [bottom, top],
      ticks: decades(bottom, top),
      tickFormat: round,
      label: "GFLOP/s",
    },
    r: { range: [2, 9] },
    marks: [
      Plot.link(rises, { x1: "x", y1: "y", x2: "end", y2: () => highest, ...ink }),
      Plot.ruleY(peaks, {
        y: "y",
        x1: ({ y }) => Math.max(left, y / Math.max(...slopes)),
        x2: () => right,
        ...ink,
      }),
      Plot.text(peaks, {
        y: "y",
        text: "label",
        frameAnchor: "right",
        dy: -9,
        fill: "var(--dim)",
        stroke: "var(--card)",
      }),
      Plot.dot(points, {
        x: "x",
        y: "y",
        r: weight,
        fill: ({ op }) => colourOf(op.family),
        stroke: "var(--card)",
        strokeWidth: 0.75,
      }),
      Plot.dot(
        points.filter(({ id }) => id === props.selected),
        { x: "x", y: "y", r: weight, stroke: "var(--text)", strokeWidth: 2 },
      ),
    ],
  });
  const targets = points.map(({ id, op, x, y }) => ({
    x,
    y,
    pick: () => props.select(id),
    tip: () => [
      ...operatorTip(op),
      joined(
        known(op.roofline?.flops_per_second, (rate) => amount(rate, "FLOP/s")),
        known(op.roofline?.roof_share, (part) => `${roughShare(part)} of its roof`),
        known(op.roofline?.bound, (bound) => `bound by ${bound}`),
      ),
    ],
  }));
  return <Chart label="Rate against arithmetic intensity" height={300} {...{ options, targets }} />;
}

function Headroom({ operators, selected, select }: Selection & { operators: Operator[] }) {
  const rows = operators
    .map((op, id) => ({ op, id, gain: op.roofline?.headroom_ns ?? 0 }))
    .filter(({ gain }) => gain > 0)
    .sort((a, b) => b.gain - a.gain)
    .slice(0, MOST_LISTED);
  if (rows.length === 0) return null;
  return (
    <table>
      <thead>
        <tr>
          <th>Largest possible gains</th>
          <th class="word short">Bound by</th>
          <th class="figure">Up to</th>
        </tr>
      </thead>
      <tbody>
        {rows.map(({ op, id, gain }) => (
          <tr key={id} class={id === selected ? "selected" : ""} onClick={() => select(id)}>
            <td>
              <button type="button" class="name" aria-current={id === selected}>
                <OperatorName op={op} />
              </button>
            </td>
            <td class="word short">{op.roofline?.bound}</td>
            <td class="figure">{time(gain)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function roofText({ threads, instructions, bandwidth }: Roof) {
  const rates = [...new Set([bandwidth[0], bandwidth.at(-1)])].flatMap((end) =>
    end ? [`${amount(end.bytes_per_second, "B/s")} for ${bytes(end.bytes)} of data`] : [],
  );
  return `The roof was measured with ${instructions} on ${count(threads, "thread")}. Its slopes are memory bandwidth: ${rates.join(", and ")}.`;
}

export function Roofline({ profile, ...selection }: Selection & { profile: Profile }) {
  const { roofline, operators } = profile.summary;
  if (!roofline) return null;
  const counted = operators.flatMap((op, id) => {
    const rate = op.roofline?.flops_per_second;
    return rate && op.intensity ? [{ id, op, x: op.intensity, y: rate / GIGA }] : [];
  });
  // The rate of a very short operator is mostly the clock's error, and would stretch the axes.
  const least = Math.max(...counted.map(weight)) / 200;
  const points = counted.filter(
    (point) => weight(point) >= least || point.id === selection.selected,
  );
  const absent = operators.length - points.length;
  return (
    <Section id="roofline" title="Roofline">
      <div class="pair">
        {points.length > 0 && <Scatter points={points} roof={roofline.roof} {...selection} />}
        <Headroom operators={operators} {...selection} />
      </div>
      <Note>
        {share(roofline.modelled_share)} of operator time is in operators whose work is known:{" "}
        {amount(roofline.flops, "FLOP")} and {bytes(roofline.bytes)} per run.{" "}
        {points.length > 0 && "A larger dot takes more time. "}
        {absent > 0 &&
          `Not drawn: ${count(absent, "operator")} with no arithmetic, no FLOP count or very little time. `}
        {roofline.roof ? (
          roofText(roofline.roof)
        ) : (
          <>
            The roof is unknown: <code>opmeter run</code> measures it, for operators on the CPU.
          </>
        )}
      </Note>
    </Section>
  );
}
