import * as Plot from "@observablehq/plot";
import type { Compared, Comparison } from "../data";
import { joined } from "../format";
import { Chart } from "../parts/chart";
import { Facts, Note } from "../parts/layout";
import { inputText, machineText, settingsText } from "../profile/words";
import { GateLine } from "./gate";

function Ratio({ comparison: { ratio, threshold, verdict } }: { comparison: Comparison }) {
  const { estimate, low, high } = ratio;
  if (low === null || high === null) return null;
  const [from, to] = [Math.min(low, 1 - threshold), Math.max(high, 1 + threshold)];
  const margin = (to - from) / 8;
  const ink = verdict === "slower" || verdict === "faster" ? `var(--${verdict})` : "var(--text)";
  const options = (width: number): Plot.PlotOptions => ({
    marginTop: 0,
    marginBottom: 24,
    marginLeft: 16,
    marginRight: 16,
    x: {
      domain: [Math.max(from - margin, 0), to + margin],
      ticks: width / 90,
      tickFormat: (value: number) => `${Number(value.toPrecision(6))}x`,
      label: null,
    },
    marks: [
      Plot.rectX([0], { x1: 1 - threshold, x2: 1 + threshold, fill: "var(--line)" }),
      Plot.ruleX([1], { stroke: "var(--dim)" }),
      Plot.ruleY([0], { y: null, x1: low, x2: high, stroke: ink, strokeWidth: 3 }),
      Plot.dotX([estimate], { fill: ink, r: 5 }),
    ],
  });
  return (
    <>
      <Chart label="B over A, with its interval" height={60} options={options} />
      <Note>
        B's time divided by A's, with its confidence interval. A ratio in the grey band, within{" "}
        {Number((100 * threshold).toPrecision(6))}% of 1, counts as no change.
      </Note>
    </>
  );
}

export function Verdict({ compared }: { compared: Compared }) {
  const { comparison, sides, figures } = compared;
  const sources = [comparison.a.source, comparison.b.source] as const;
  const changes = comparison.changes.map(
    ({ name, a, b }) => `${name} ${a ?? "default"} → ${b ?? "default"}`,
  );
  const each = (text: (side: 0 | 1) => string | null) => [text(0), text(1)] as const;
  const both = ([a, b]: readonly [string | null, string | null]) =>
    a === b ? a : `A: ${a || "unknown"}\nB: ${b || "unknown"}`;
  const title = (side: 0 | 1) => (
    <>
      <b>{sides[side].title}</b>
      {"\n"}
      {joined(sides[side].runtime, settingsText(sources[side]))}
    </>
  );
  const sameTitle = sides[0].title === sides[1].title;
  return (
    <section id="verdict" class="card">
      <h1 class={comparison.verdict}>{compared.conclusion}</h1>
      <p class="under">B over A: {joined(...compared.evidence)}</p>
      <GateLine name="Time" gate={compared.gates.time} />
      <GateLine name="Memory" gate={compared.gates.memory} />
      <div class="pair">
        <Facts
          rows={[
            ["A", title(0)],
            ["B", title(1)],
            ["Changed", changes.join("\n")],
            [
              "Files",
              sameTitle &&
                sources[0].file !== sources[1].file &&
                both(each((side) => sources[side].file)),
            ],
            ["Machine", both(each((side) => machineText(sources[side])))],
            ["Inputs", both(each((side) => joined(...sources[side].inputs.map(inputText))))],
            ["Guessed", sources[0].guessed.join(" ")],
            ["Shapes", compared.mix.join("\n")],
            ["Outputs", compared.outputs.join("\n")],
          ]}
        />
        <div>
          <Ratio comparison={comparison} />
          <table class="figures">
            <thead>
              <tr>
                <td />
                <th class="figure">A</th>
                <th class="figure">B</th>
              </tr>
            </thead>
            <tbody>
              {figures.map(([label, a, b]) => (
                <tr key={label}>
                  <th scope="row">{label}</th>
                  <td class="figure">{a}</td>
                  <td class="figure">{b}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </div>
    </section>
  );
}
