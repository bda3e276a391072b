import * as Plot from "@observablehq/plot";
import { bytes, joined, known, number, roughShare, tick, time, whole } from "../format";
import { Chart } from "../parts/chart";
import { Note, Section } from "../parts/layout";
import { Legend } from "../parts/stack";
import { colourOf } from "../profile/words";
import type { Sweep } from "./peers";

const TITLES = {
  prefill: "Prefill: time to the first token",
  decode: "Decode: time for each token",
};

function Phase({ name, profile, peers, show }: Sweep & { name: keyof typeof TITLES }) {
  const points = peers.flatMap((one) => {
    const { phase } = one;
    const ns = one.summary.latency_ns.mean;
    if (phase?.name !== name || ns === null) return [];
    return [{ ...phase, one, ns, attention: ns * (phase.attention_share ?? 0) }];
  });
  if (points.length === 0) return null;
  const options = (width: number): Plot.PlotOptions => ({
    marginTop: 12,
    marginLeft: 56,
    marginRight: 16,
    marginBottom: 36,
    x: { zero: true, ticks: width / 90, tickFormat: whole, label: "Context, in tokens" },
    y: { zero: true, nice: true, grid: true, ticks: 4, tickFormat: tick, label: null, tickSize: 0 },
    marks: [
      Plot.areaY(points, { x: "context", y: "attention", fill: colourOf("attention") }),
      Plot.lineY(points, { x: "context", y: "ns", stroke: "var(--accent)", marker: "circle" }),
      Plot.dot(
        points.filter(({ one }) => one === profile),
        { x: "context", y: "ns", r: 6, stroke: "var(--text)" },
      ),
    ],
  });
  const targets = points.map(({ one, context, ns, tokens_per_second: rate }) => ({
    x: context,
    pick: () => show(one),
    tip: () => [
      `${name} at ${whole(context)}`,
      joined(time(ns), !!rate && `${number(rate)} tokens/s`),
    ],
  }));
  return (
    <div>
      <h3>{TITLES[name]}</h3>
      {points.length > 1 && <Chart label={TITLES[name]} height={190} {...{ options, targets }} />}
      <table>
        <thead>
          <tr>
            <th>Context</th>
            <th class="figure">Time</th>
            <th class="figure">Tokens/s</th>
            <th class="figure">Attention</th>
            {name === "decode" && <th class="figure roomy">KV cache</th>}
          </tr>
        </thead>
        <tbody>
          {points.map(({ one, context, ns, ...phase }, i) => (
            <tr key={i} class={one === profile ? "selected" : ""} onClick={() => show(one)}>
              <td>
                <button type="button" class="name" aria-current={one === profile}>
                  {whole(context)}
                </button>
              </td>
              <td class="figure">{time(ns)}</td>
              <td class="figure">{known(phase.tokens_per_second, number) ?? "–"}</td>
              <td class="figure">{known(phase.attention_share, roughShare) ?? "–"}</td>
              {name === "decode" && (
                <td class="figure roomy">{known(phase.cache_bytes, bytes) ?? "–"}</td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

// The peers are all of a decoder's phases.
export function Contexts(sweep: Sweep) {
  const contexts = new Set(sweep.peers.map((one) => one.phase?.context));
  return (
    <Section id="contexts" title="Prefill and decode">
      <div class="pair">
        <Phase name="prefill" {...sweep} />
        <Phase name="decode" {...sweep} />
      </div>
      {contexts.size > 1 ? (
        <Legend
          slices={[
            { name: "mean time", paint: "var(--accent)" },
            { name: "the part in attention", paint: colourOf("attention") },
          ]}
        />
      ) : (
        <Note>
          To see how each phase grows, measure several contexts: <code>--context 128,512,2048</code>
        </Note>
      )}
    </Section>
  );
}
