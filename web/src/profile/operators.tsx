import { useMemo, useState } from "preact/hooks";
import type { Operator, Profile } from "../data";
import { count, joined, known, percent, roughShare, share, time, whole } from "../format";
import { Note, Section, Switch } from "../parts/layout";
import type { Reader } from "../parts/selection";
import { type Column, type Fold, Search, Table } from "../parts/table";
import { Camel, Name } from "../parts/text";
import { colourOf } from "./words";

const fusedWith = (op: Operator) =>
  op.link === "linked" ? op.nodes.length + op.more_nodes - 1 : 0;

export function OperatorName({ op }: { op: Operator }) {
  const more = fusedWith(op);
  return (
    <>
      <i class="swatch" style={{ background: colourOf(op.family) }} />
      <Name text={op.short_label} />
      {more > 0 && <small>+{more}</small>}
      {op.link === "inserted" && <small>inserted</small>}
    </>
  );
}

// A column that would say the same of every operator is left out.
function columnsOf(profile: Profile, folds: Fold<Operator>[]) {
  const { device } = profile;
  const { operators, clock } = profile.summary;
  const deviceLeads = clock === "device";
  const sums = folds.map((fold) => fold.sum(fold.members));
  const largest = Math.max(Number.EPSILON, ...[...operators, ...sums].map((op) => op.share));
  const odd = new Set(profile.folds.map((fold) => operators[fold.odd ?? -1]));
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
    {
      title: "Operator",
      key: (op) => op.label,
      cell: (op) => (
        <>
          <OperatorName op={op} />
          {odd.has(op) && <small>differs</small>}
        </>
      ),
    },
    operators.some((op) => op.short_type && op.type !== op.name) && {
      title: "Type",
      class: "word roomy",
      key: (op) => op.short_type,
      cell: (op) => op.short_type && <Camel text={op.short_type} />,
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
      class: `figure share leading ${device === null ? "" : "roomy"}`,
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

// Every name, type and shape that the panel shows of an operator.
const words = (op: Operator) =>
  [
    op.name,
    op.label,
    op.type,
    op.family,
    op.backend,
    op.precision,
    op.scope,
    op.link === "inserted" ? op.link : "",
    ...op.kernels.map((kernel) => kernel.name),
    ...op.nodes.flatMap((node) => [node.name, node.type]),
    ...op.shapes.flatMap((use) => [use.text, ...use.inputs, ...use.outputs]),
  ].join("\n");

// One row for the same operator in each of several repeated blocks.
function sumOf(label: string, members: Operator[]): Operator {
  const first = members[0] as Operator;
  const sum = (figure: (op: Operator) => number) =>
    members.reduce((all, op) => all + figure(op), 0);
  const self_ns = sum((op) => op.self_ns);
  const hasRoof = self_ns > 0 && members.every((op) => typeof op.roofline?.roof_share === "number");
  const roof_share = hasRoof
    ? sum((op) => (op.roofline?.roof_share ?? 0) * op.self_ns) / self_ns
    : null;
  return {
    ...first,
    label,
    short_label: label,
    self_ns,
    calls: sum((op) => op.calls),
    share: sum((op) => op.share),
    device_ns: first.device_ns === null ? null : sum((op) => op.device_ns ?? 0),
    roofline: first.roofline && { ...first.roofline, roof_share },
  };
}

const foldsOf = ({ folds, summary: { operators } }: Profile): Fold<Operator>[] =>
  folds.map(({ label, members }) => ({
    members,
    sum: (ids) =>
      sumOf(
        label,
        ids.flatMap((id) => operators[id] ?? []),
      ),
  }));

export function Operators({ profile, reader }: { profile: Profile; reader: Reader }) {
  const [blocks, setBlocks] = useState("Folded");
  const folds = useMemo(() => (blocks === "Folded" ? foldsOf(profile) : []), [profile, blocks]);
  const columns = useMemo(() => columnsOf(profile, folds), [profile, folds]);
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
  const tools = (
    <>
      {profile.folds.length > 0 && (
        <Switch label="Blocks" options={["Folded", "Unfolded"]} value={blocks} set={setBlocks} />
      )}
      <Search label="Search names, types and shapes" reader={reader} />
    </>
  );
  const marks = joined(
    folds.length > 0 && "×N sums an operator over N repeated blocks",
    summary.operators.some((op) => fusedWith(op) > 0) &&
      "+N counts the other nodes that are fused into an operator",
  );
  const filter = { query: reader.query, words };
  return (
    <Section id="operators" title="Operators" tools={tools}>
      <Table rows={summary.operators} {...{ columns, filter, folds, footer }} {...reader} />
      {marks && <Note>{marks}</Note>}
    </Section>
  );
}
