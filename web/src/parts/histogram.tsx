import * as Plot from "@observablehq/plot";
import type { Distribution } from "../data";
import { count, joined, tick, time, whole } from "../format";
import { Chart } from "./chart";
import { Note } from "./layout";

interface Props {
  of: Distribution;
  noun: string;
  height: number;
  marks?: { label: string; at: number }[];
}

export function Histogram({ of, noun, height, marks = [{ label: "", at: of.median }] }: Props) {
  if (of.least === of.most) {
    const who = of.count === 1 ? `The one ${noun}` : `Each of ${count(of.count, noun)}`;
    return (
      <Note>
        {who} took {time(of.least)}.
      </Note>
    );
  }
  const bins = of.bins.map((held, i) => ({
    from: of.low + i * of.width,
    to: of.low + (i + 1) * of.width,
    held,
  }));
  const high = of.low + bins.length * of.width;
  const inside = marks.filter(({ at }) => at >= of.low && at <= high);
  const options = (width: number): Plot.PlotOptions => {
    const LABEL_ROOM = 48;
    const apart = (a: number, b: number) => ((b - a) / (high - of.low)) * width > LABEL_ROOM;
    const labelled = inside.filter(({ at }, i) => inside.slice(0, i).every((m) => apart(m.at, at)));
    return {
      marginTop: marks.some((mark) => mark.label) ? 20 : 4,
      marginLeft: 16,
      marginRight: 16,
      marginBottom: 24,
      x: { domain: [of.low, high], tickFormat: tick, ticks: width / 110, label: null },
      y: { axis: null },
      marks: [
        Plot.rectY(bins, { x1: "from", x2: "to", y: "held", fill: "var(--accent)", insetRight: 1 }),
        Plot.ruleY([0], { stroke: "var(--line)" }),
        Plot.ruleX(inside, { x: "at", stroke: "var(--text)", strokeDasharray: "3 3" }),
        Plot.text(labelled, { x: "at", text: "label", frameAnchor: "top", dy: -15 }),
      ],
    };
  };
  const targets = bins.map(({ from, to, held }) => ({
    x: (from + to) / 2,
    tip: () => [count(held, noun), `${time(from)} to ${time(to)}`],
  }));
  const caption = joined(
    `${count(of.count, noun)} from ${time(of.least)} to ${time(of.most)}`,
    `median ${time(of.median)}`,
    of.beyond > 0 && `${whole(of.beyond)} beyond the right edge`,
  );
  return (
    <>
      <Chart label={`Histogram of ${caption}`} {...{ height, options, targets }} />
      <Note>{caption}</Note>
    </>
  );
}
