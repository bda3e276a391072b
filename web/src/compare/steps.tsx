import type { Optimisation } from "../data";
import { Facts, Note, Section, Warnings } from "../parts/layout";
import { Copyable } from "../parts/text";

export function Steps({ optimisation }: { optimisation: Optimisation }) {
  const { title, conclusion, steps, outcome, code, warnings } = optimisation;
  return (
    <Section id="steps" title={`${title}: ${conclusion}`}>
      <table class="steps">
        <thead>
          <tr>
            <th>Tried</th>
            <th>Time over that of the best before it</th>
            <th>Outcome</th>
          </tr>
        </thead>
        <tbody>
          {steps.map(({ name, ratios, kept, notes }, i) => (
            <tr key={i} class={kept ? "kept" : ""}>
              <td>{name}</td>
              <td>{ratios.join("\n")}</td>
              <td>{[...(kept ? ["kept"] : []), ...notes].join("\n")}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <Note>The brackets hold 95% intervals.</Note>
      <Facts rows={outcome.map(([label, items]) => [label, items.join("\n")])} />
      {code.length > 0 && <Copyable text={code.join("\n")} />}
      <Warnings warnings={warnings} />
    </Section>
  );
}
