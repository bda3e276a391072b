import type { Operator, Profile } from "../data";
import { amount, bytes, joined, known, roughShare, share, time, whole } from "../format";
import { Histogram } from "../parts/histogram";
import { Facts, Nodes, Note } from "../parts/layout";
import { Path } from "../parts/text";
import { colourOf } from "./words";

const lines = (texts: string[]) => texts.length > 0 && <code>{texts.join("\n")}</code>;

function Shapes({ op }: { op: Operator }) {
  if (op.shapes.length === 0) return <Note>The profile has no shapes for this operator.</Note>;
  return (
    <>
      {op.shapes.map((use, i) => (
        <Facts
          key={i}
          rows={[
            ["Share of time", op.shapes.length > 1 && known(use.share, share)],
            ["Inputs", lines(use.inputs) || (use.text && lines([use.text]))],
            ["Outputs", lines(use.outputs)],
          ]}
        />
      ))}
      {op.more_shapes > 0 && <Note>and {whole(op.more_shapes)} more</Note>}
    </>
  );
}

function Sources({ op, hasModel }: { op: Operator; hasModel: boolean }) {
  if (op.link === "inserted") return <Note>None: the runtime inserted this operator.</Note>;
  if (op.nodes.length === 0)
    return (
      <Note>
        {hasModel
          ? "This operator could not be linked to a node of the model."
          : "Unknown without the model."}
      </Note>
    );
  return (
    <>
      {op.link === "ambiguous" && (
        <Note>The operator ran one of these nodes, but the profile does not say which.</Note>
      )}
      <Nodes nodes={op.nodes} more={op.more_nodes} />
    </>
  );
}

export function Inspector({ profile, op }: { profile: Profile; op: Operator }) {
  const cost = op.roofline;
  const deviceLeads = profile.summary.clock === "device";
  const hasDevice = op.device_ns !== null;
  return (
    <>
      <h2 aria-live="polite">
        <Path text={op.short_label} />
      </h2>
      <p class="under">
        <i class="swatch" style={{ background: colourOf(op.family) }} />
        {joined(op.type !== op.name && op.type, op.family, op.backend, op.precision)}
      </p>
      <Facts
        rows={[
          [
            hasDevice ? "Host time" : "Time",
            joined(`${time(op.self_ns)} per run`, !deviceLeads && share(op.share)),
          ],
          ["", op.queues_only && "The host only queues the work."],
          ["Device time", joined(known(op.device_ns, time), deviceLeads && share(op.share))],
          [
            "Largest kernels",
            joined(...op.kernels.map((one) => `${one.name} ${time(one.device_ns)}`)),
          ],
          ["With nested operators", op.total_ns > op.self_ns && time(op.total_ns)],
          ["As profiled", known(op.raw_ns, time)],
          ["Calls per run", op.calls !== 1 && whole(op.calls)],
          ["Work", cost && joined(amount(op.flops ?? 0, "FLOP"), bytes(cost.bytes))],
          [
            "Rate",
            joined(
              !!cost?.flops_per_second && amount(cost.flops_per_second, "FLOP/s"),
              known(cost?.bytes_per_second, (rate) => amount(rate, "B/s")),
            ),
          ],
          ["Share of its roof", known(cost?.roof_share, roughShare)],
          ["Bound by", cost?.bound],
          ["Possible gain", known(cost?.headroom_ns, (ns) => `up to ${time(ns)}`)],
          [
            "Runs as",
            op.name !== op.label && (
              <code>
                <Path text={op.name} />
              </code>
            ),
          ],
        ]}
      />
      {op.raw_ns !== null && time(op.self_ns) !== time(op.raw_ns) && (
        <Note>
          {op.self_ns > op.raw_ns
            ? "The corrected time is more than was profiled. opmeter removes the profiler's cost, and then scales the operators to the mean of the unprofiled runs, which were the slower runs here."
            : "The time is corrected: the profiler's cost is removed, and all operators are scaled to the mean of the unprofiled runs."}
        </Note>
      )}
      <h3>Time of each call{op.raw_ns !== null && ", as profiled"}</h3>
      {op.per_call ? (
        <Histogram of={op.per_call} noun="call" height={90} />
      ) : (
        <Note>
          {op.per_kernel
            ? "The host call that launched its kernels is unknown."
            : "The profile keeps only averages."}
        </Note>
      )}
      {op.per_kernel && (
        <>
          <h3>Time of each kernel</h3>
          <Histogram of={op.per_kernel} noun="kernel" height={90} />
        </>
      )}
      <h3>Shapes</h3>
      <Shapes op={op} />
      <h3>Source nodes</h3>
      <Sources op={op} hasModel={profile.summary.linked_share !== null} />
    </>
  );
}
