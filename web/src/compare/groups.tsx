import { useState } from "preact/hooks";
import type { ChangedGroup, Compared } from "../data";
import { count, delta, time } from "../format";
import { Section, type Selection } from "../parts/layout";
import { type Column, Search, Table } from "../parts/table";
import { Tail } from "../parts/text";
import { direction, intervalText } from "./words";

const COLUMNS: Column<ChangedGroup>[] = [
  { title: "Group", key: (group) => group.label, cell: (group) => <Tail text={group.label} /> },
  { title: "Types", class: "word roomy", key: (group) => group.what, cell: (group) => group.what },
  { title: "A", class: "figure roomy", key: ({ a_ns }) => a_ns, cell: ({ a_ns }) => time(a_ns) },
  { title: "B", class: "figure roomy", key: ({ b_ns }) => b_ns, cell: ({ b_ns }) => time(b_ns) },
  {
    title: "Change",
    class: "figure change",
    key: (group) => group.delta_ns,
    cell: (group) => (
      <span class={group.significant ? direction(group.delta_ns) : ""}>
        {delta(group.delta_ns)}
        <span class="star">{group.significant && "*"}</span>
      </span>
    ),
  },
];

const INTERVAL: Column<ChangedGroup> = {
  title: "95% interval",
  class: "figure range roomy",
  key: (group) => group.low_ns,
  cell: intervalText,
};

const words = ({ label, what, sides }: ChangedGroup) =>
  [label, what]
    .concat(sides.flatMap((side) => [...side.names, ...side.nodes.map((node) => node.name)]))
    .join("\n");

export function Groups({ compared, ...selection }: Selection & { compared: Compared }) {
  const [query, setQuery] = useState("");
  const rows = compared.comparison.groups;
  const columns = rows.some(intervalText) ? [...COLUMNS, INTERVAL] : COLUMNS;
  const { groups, delta: change } = compared.unlisted;
  const footer = groups > 0 && `${count(groups, "smaller change")} not listed: ${delta(change)}`;
  return (
    <Section
      id="groups"
      title="All groups"
      tools={<Search label="Search names and types" query={query} set={setQuery} />}
    >
      <Table {...{ rows, columns, query, words, footer }} {...selection} />
    </Section>
  );
}
