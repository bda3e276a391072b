import { useCallback } from "preact/hooks";
import type { ChangedGroup, Compared } from "../data";
import { count, delta, time } from "../format";
import { Section } from "../parts/layout";
import type { Reader } from "../parts/selection";
import { type Column, Search, Table } from "../parts/table";
import { Name } from "../parts/text";
import type { SourcesOf } from "./sources";
import { direction, intervalText } from "./words";

const COLUMNS: Column<ChangedGroup>[] = [
  {
    title: "Group",
    key: (group) => group.label,
    cell: (group) => (
      <span>
        <Name text={group.label} />
        <small class="aside">{group.what}</small>
      </span>
    ),
  },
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

export function Groups(props: { compared: Compared; reader: Reader; sourcesOf: SourcesOf }) {
  const { compared, reader, sourcesOf } = props;
  const words = useCallback(
    (group: ChangedGroup) =>
      [
        group.label,
        group.what,
        ...group.sides.flatMap((side) => [...side.names, ...side.shapes]),
        ...sourcesOf(group).flatMap(({ nodes }) => nodes.flatMap((node) => [node.name, node.type])),
      ].join("\n"),
    [sourcesOf],
  );
  const filter = { query: reader.query, words };
  const rows = compared.comparison.groups;
  const columns = rows.some(intervalText) ? [...COLUMNS, INTERVAL] : COLUMNS;
  const { groups, delta: change } = compared.unlisted;
  const footer = groups > 0 && `${count(groups, "smaller change")} not listed: ${delta(change)}`;
  return (
    <Section
      id="groups"
      title="All groups"
      tools={<Search label="Search names, types and shapes" reader={reader} />}
    >
      <Table {...{ rows, columns, filter, footer }} {...reader} />
    </Section>
  );
}
