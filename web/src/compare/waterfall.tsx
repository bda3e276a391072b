import { scaleLinear } from "d3-scale";
import type { ChangedGroup, Compared } from "../data";
import { count, delta, deltaTick, percent, share, time } from "../format";
import { useWidth } from "../parts/chart";
import { rove } from "../parts/keys";
import { Note, Section } from "../parts/layout";
import type { Selection } from "../parts/selection";
import { Name } from "../parts/text";
import { direction } from "./words";

interface Step {
  label: string;
  what?: string;
  from: number;
  change: number;
  id?: number;
  group?: ChangedGroup;
  kind: string;
  holdsOthers?: boolean;
}

// Each starts where the one before ended, and the last is the whole.
function stepsOf({ comparison, steps: ids, after_steps: rest }: Compared) {
  const { whole, unattributed, groups } = comparison;
  const steps: Step[] = [];
  let from = 0;
  const add = (step: Omit<Step, "from">) => {
    steps.push({ ...step, from });
    from += step.change;
  };
  for (const id of ids) {
    const group = groups[id];
    if (!group) continue;
    const kind = `${direction(group.delta_ns)} ${group.significant ? "" : "unsure"}`;
    add({ label: group.label, what: group.what, change: group.delta_ns, id, group, kind });
  }
  if (rest.groups > 0)
    add({
      label: count(rest.groups, "more group"),
      change: rest.delta,
      kind: "rest",
      holdsOthers: true,
    });
  if (whole.basis === "median" || whole.basis === "mean")
    add({ label: "unattributed", change: unattributed.delta_ns, kind: "rest" });
  steps.push({
    label: `total (${whole.basis})`,
    what: `${time(whole.a_ns)} → ${time(whole.b_ns)}`,
    from: 0,
    change: whole.delta_ns,
    kind: "total",
  });
  return steps;
}

export function Waterfall({ compared, selected, select }: Selection & { compared: Compared }) {
  const steps = stepsOf(compared);
  const ends = steps.flatMap(({ from, change, group }) =>
    [0, change, group?.low_ns ?? 0, group?.high_ns ?? 0].map((offset) => from + offset),
  );
  const [least, most] = [Math.min(...ends), Math.max(...ends)];
  const x = scaleLinear([least, Math.max(most, least + 1)], [0, 1]);
  const span = (a: number, b: number) => ({
    left: percent(x(Math.min(a, b))),
    width: percent(Math.abs(x(b) - x(a))),
  });
  const [axis, width] = useWidth();
  const ticks = x.ticks(Math.max(2, width / 110));
  const stop = compared.steps.includes(selected) ? selected : compared.steps[0];

  const cells = ({ label, what, from, change, group, kind }: Step) => (
    <>
      <span class="label">
        <Name text={label} />
        <small>{what}</small>
      </span>
      <span class="figure">
        {delta(change)}
        <span class="star">{group?.significant && "*"}</span>
      </span>
      <span class="track">
        {ticks.map((at) => (
          <i key={at} class={at === 0 ? "rule zero" : "rule"} style={{ left: percent(x(at)) }} />
        ))}
        <i class={`step ${kind}`} style={span(from, from + change)} />
        {group && group.low_ns !== null && group.high_ns !== null && (
          <i class="interval" style={span(from + group.low_ns, from + group.high_ns)} />
        )}
      </span>
    </>
  );
  const { matched_share, groups } = compared.comparison;
  return (
    <Section id="waterfall" title="Time, from A to B">
      <div class="waterfall roving">
        <div class="ticks">
          <div ref={axis} class="track">
            {ticks.map((at) => (
              <small key={at} style={{ left: percent(x(at)) }}>
                {deltaTick(at)}
              </small>
            ))}
          </div>
        </div>
        {steps.map((step, i) => {
          const { id } = step;
          return id === undefined ? (
            <div key={i} class={step.kind} aria-current={step.holdsOthers && stop !== selected}>
              {cells(step)}
            </div>
          ) : (
            <button
              key={i}
              type="button"
              tabIndex={id === stop ? 0 : -1}
              aria-current={id === selected}
              onClick={() => select(id)}
              onKeyDown={rove}
            >
              {cells(step)}
            </button>
          );
        })}
      </div>
      <Note>
        These are the largest changes. Each bar starts where the bar above it ends.{" "}
        {groups.some((group) => group.low_ns !== null)
          ? "A whisker is the 95% confidence interval of that change. A solid bar, marked *, is significant after correcting for the number of groups."
          : "There are too few processes for intervals, so any change may be noise."}{" "}
        {matched_share !== null &&
          `${share(matched_share)} of the time is in layers that were matched between A and B.`}
      </Note>
    </Section>
  );
}
