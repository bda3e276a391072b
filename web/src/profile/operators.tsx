import { useMemo, useState } from "preact/hooks";
import type { Operator, Profile } from "../data";
import { count, joined, known, percent, roughShare, share, time, whole } from "../format";
import { Section, type Selection } from "../parts/layout";
import { type Column, Search, Table } from "../parts/table";
import { Tail } from "../parts/text";
import { colourOf } from "./words";

export function OperatorName({ op }: { op: Operator }) {
  const more = op.link === "linked" ? op.nodes.length + op.more_nodes - 1 : 0;
  return (
    <>
      <i class="swatch" style={{ background: colourOf(op.family) }} />
      <Tail text={op.short_label} />
      {more > 0 && <small>+{more}</small>}
      {op.link === "inserted" && <small>inserted</small>}
    </>
  );
}

// A column that would say the same of every operator is left out.
function columnsOf({ summary: { operators, clock }, device }: Profile) {
  const deviceLeads = clock === "device";
  const largest = Math.max(Number.EPSILON, ...operators.map((op) => op.share));
  const onHost: Column<Operator> = {
    title: device === null ? "Time" : "Host",
    class: "figure",
    key: (op) => op.self_ns,
    cell: (op) => time(op.self_ns),
  };
  const onDevice: Column<Operator> = {
    title: "Device",
    class: "figure",
    key: (op) => op.device_ns,
    cell: (op) => (op.device_ns === 0 ? <span class="absent">0</span> : known(op.device_ns, time)),
  };
  const varies = (key: (op: Operator) => unknown) => new Set(operators.map(key)).size > 1;
  const columns: (Column<Operator> | false)[] = [
    { title: "Operator", key: (op) => op.label, cell: (op) => <OperatorName op={op} /> },
    operators.some((op) => op.short_type && op.type !== op.name) && {
      title: "Type",
      class: "word roomy",
      key: (op) => op.short_type,
      cell: (op) => op.short_type,
    },
    varies((op) => op.backend) && {
      title: "Backend",
      class: "word short roomy",
      key: (op) => op.backend,
      cell: (op) => op.backend,
    },
    operators.some((op) => op.calls !== 1) && {
      title: "Calls",
      class: "figure roomy",
      key: (op) => op.calls,
      cell: (op) => whole(op.calls),
    },
    deviceLeads ? onDevice : onHost,
    {
      title: device === null ? "Share" : `Share of ${clock}`,
      class: device === null ? "figure share" : "figure share roomy",
      key: (op) => op.share,
      cell: (op) => (
        <>
          {share(op.share)}
          <span class="meter">
            <i style={{ width: percent(op.share / largest), background: colourOf(op.family) }} />
          </span>
        </>
      ),
    },
    device !== null && (deviceLeads ? onHost : onDevice),
    operators.some((op) => op.roofline?.bound) && {
      title: "Of roof",
      class: "figure roomy",
      key: (op) => op.roofline?.roof_share,
      cell: (op) => known(op.roofline?.roof_share, roughShare),
    },
  ];
  return columns.filter((column) => column !== false);
}

const words = (op: Operator) =>
  [
    op.name,
    op.label,
    op.type,
    op.family,
    op.backend,
    op.scope,
    op.link === "inserted" ? op.link : "",
  ]
    .concat(op.nodes.map((node) => node.name))
    .concat(op.shapes.map((shape) => shape.text))
    .join("\n");

export function Operators({ profile, ...selection }: Selection & { profile: Profile }) {
  const [query, setQuery] = useState("");
  const columns = useMemo(() => columnsOf(profile), [profile]);
  const { others, summary } = profile;
  const deviceLeads = summary.clock === "device";
  const footer = joined(
    others.operators > 0 &&
      `${count(others.operators, "smaller operator")} not listed: ${time(deviceLeads ? others.device : others.self)}, ${share(others.share)}`,
    known(
      summary.unattributed_ns,
      (ns) =>
        `unattributed: ${time(ns)}${deviceLeads ? " on the host" : `, ${share(profile.unattributed_share)}`}`,
    ),
  );
  return (
    <Section
      id="operators"
      title="Operators"
      tools={<Search label="Search names, types and shapes" query={query} set={setQuery} />}
    >
      <Table rows={summary.operators} {...{ columns, query, words, footer }} {...selection} />
    </Section>
  );
}
