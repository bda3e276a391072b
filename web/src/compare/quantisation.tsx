import type { Compared } from "../data";
import { time, whole } from "../format";
import { Facts, Note, Section } from "../parts/layout";
import { Copyable } from "../parts/text";

const MOST_LAYERS = 8;

export function Quantisation({ compared }: { compared: Compared }) {
  const advice = compared.comparison.quantisation;
  if (!advice) return null;
  const more = advice.slower.length - MOST_LAYERS;
  return (
    <Section id="quantisation" title="Quantisation">
      {advice.slower.length === 0 ? (
        <Note>Quantising made no node slower.</Note>
      ) : (
        <>
          <p>
            Leave these nodes out of the quantisation to gain about <b>{time(advice.gain_ns)}</b>.
          </p>
          <Copyable text={`nodes_to_exclude=${compared.exclude}`} />
          <Facts
            rows={advice.slower
              .slice(0, MOST_LAYERS)
              .map(({ gain_ns, nodes, why }) => [time(gain_ns), `${nodes.join(", ")}: ${why}`])}
          />
          {more > 0 && <Note>and {whole(more)} more</Note>}
        </>
      )}
    </Section>
  );
}
