import { scaleLog } from "d3-scale";
import type { Optimisation, Ratio } from "../data";
import { percent } from "../format";
import { Facts, Note, Section, Warnings } from "../parts/layout";
import { Copyable } from "../parts/text";

export function Steps({ optimisation }: { optimisation: Optimisation }) {
  const { title, conclusion, steps, outcome, code, warnings } = optimisation;
  // The scale follows the estimates, since one wide interval would squeeze every bar. A
  // whisker that runs past the scale has no end mark.
  const estimates = steps.flatMap(({ ratios }) => ratios.map((ratio) => ratio.estimate));
  const [least, most] = [Math.min(1, ...estimates) / 1.25, Math.max(1, ...estimates) * 1.25];
  const x = scaleLog([least, most], [0, 1]).clamp(true);
  const span = (a: number, b: number) => ({
    left: percent(x(Math.min(a, b))),
    width: percent(Math.abs(x(b) - x(a))),
  });
  const bar = ({ estimate, low, high }: Ratio, kept: boolean) => (
    <span class="track">
      <i class="rule zero" style={{ left: percent(x(1)) }} />
      <i
        class={`step ${estimate < 1 ? "faster" : "slower"} ${kept ? "" : "unsure"}`}
        style={span(1, estimate)}
      />
      {low !== null && high !== null && (
        <i
          class={`interval ${low < least ? "open-low" : ""} ${high > most ? "open-high" : ""}`}
          style={span(low, high)}
        />
      )}
    </span>
  );
  return (
    <Section id="steps" title={`${title}: ${conclusion}`}>
      <ol class="steps">
        {steps.map(({ name, ratios, kept, notes }, i) => (
          <li key={i} class={kept ? "kept" : ""}>
            <div>
              {name} {kept && <span class="faster">kept</span>}
              {notes.map((note, j) => (
                <Note key={j}>{note}</Note>
              ))}
            </div>
            {ratios.map((ratio, j) => (
              <div key={j} class="ratio">
                <span>{ratio.text}</span>
                {bar(ratio, kept)}
              </div>
            ))}
          </li>
        ))}
      </ol>
      {steps.length > 0 && (
        <Note>
          Each figure is the time with that step, divided by the time of the best model before it. A
          bar to the left is faster, and a solid bar was kept. Brackets and whiskers are 95%
          intervals.
        </Note>
      )}
      <Facts rows={outcome.map(([label, items]) => [label, items.join("\n")])} />
      {code.length > 0 && <Copyable text={code.join("\n")} />}
      <Warnings warnings={warnings} />
    </Section>
  );
}
