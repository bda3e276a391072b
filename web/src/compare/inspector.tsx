import * as Plot from "@observablehq/plot";
import type { Both, ChangedGroup, GroupSide } from "../data";
import { delta, known, tick, time, whole } from "../format";
import { Chart } from "../parts/chart";
import { Facts, Nodes, Note } from "../parts/layout";
import { Path } from "../parts/text";
import type { Sources } from "./sources";
import { intervalText } from "./words";

function Processes({ group }: { group: ChangedGroup }) {
  const points = group.sides.flatMap(({ operators, by_process }, side) =>
    operators === 0 ? [] : by_process.map((ns) => ({ side: "AB".charAt(side), ns })),
  );
  if (group.sides.every((side) => side.by_process.length < 2)) return null;
  const options = (): Plot.PlotOptions => ({
    marginTop: 4,
    marginLeft: 24,
    marginRight: 20,
    marginBottom: 24,
    x: { zero: true, nice: true, grid: true, ticks: 3, tickFormat: tick, label: null },
    y: { domain: ["A", "B"], label: null, tickSize: 0 },
    marks: [Plot.dot(points, { x: "ns", y: "side", fill: "var(--accent)", opacity: 0.55, r: 4 })],
  });
  return (
    <>
      <h3>Time in each process</h3>
      <Chart label="The group's time in each process of A and B" height={84} options={options} />
      <Note>
        The dots are from the profiled processes. The times above are scaled to the whole that was
        compared, so they differ from the dots if the machine's speed changed.
      </Note>
    </>
  );
}

function Side({ name, side, sources }: { name: string; side: GroupSide; sources: Sources }) {
  const more = side.operators - side.names.length;
  return (
    <>
      <h3>Operators of {name}</h3>
      {side.operators === 0 && <Note>None.</Note>}
      <ul class="nodes">
        {side.names.map((op, i) => (
          <li key={i}>
            <code>
              <Path text={op} />
            </code>
            <small class="shapes">{side.shapes[i]}</small>
          </li>
        ))}
        {more > 0 && <li class="note">and {whole(more)} more</li>}
      </ul>
      {sources.nodes.length > 0 && (
        <>
          <h3>Source nodes of {name}</h3>
          <Nodes nodes={sources.nodes} more={sources.more} />
          {sources.onlyMain && (
            <Note>This lists only the main node of each operator, and no node fused with it.</Note>
          )}
        </>
      )}
    </>
  );
}

export function Inspector({ group, sources }: { group: ChangedGroup; sources: Both<Sources> }) {
  return (
    <>
      <h2 aria-live="polite">
        <Path text={group.label} />
      </h2>
      <p class="under">{group.what}</p>
      <Facts
        rows={[
          ["A → B", `${time(group.a_ns)} → ${time(group.b_ns)}`],
          ["Change", delta(group.delta_ns)],
          ["95% interval", intervalText(group)],
          [
            "Significant",
            known(group.significant, (is) =>
              is ? "yes" : "no, after correcting for the number of groups",
            ) ?? "not tested",
          ],
          ["Matched by", group.matched_by],
        ]}
      />
      <Processes group={group} />
      <Side name="A" side={group.sides[0]} sources={sources[0]} />
      <Side name="B" side={group.sides[1]} sources={sources[1]} />
    </>
  );
}
