import type { Compared } from "../data";
import { Note, Section } from "../parts/layout";
import { Tail } from "../parts/text";

export function Layers({ compared: { layers } }: { compared: Compared }) {
  if (layers.length === 0) return null;
  return (
    <Section id="layers" title="Error by layer">
      <table>
        <thead>
          <tr>
            <th>Layer</th>
            <th class="figure">Loses</th>
            <th class="figure">SQNR</th>
            <th class="figure">Time</th>
          </tr>
        </thead>
        <tbody>
          {layers.map(([lost, ratio, time, node], i) => (
            <tr key={i}>
              <td>
                <Tail text={node} />
              </td>
              <td class="figure">{lost}</td>
              <td class="figure">{ratio}</td>
              <td class="figure">{time}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <Note>What a layer loses is its own. Its SQNR also holds the error that came into it.</Note>
    </Section>
  );
}
