import type { Profile } from "../data";
import { count, joined, known, share, time } from "../format";
import { Facts, Section } from "../parts/layout";
import { inputText } from "./words";

function method({ summary: { profiler, operators }, recording, whole }: Profile) {
  if (operators.length === 0) return null;
  if (profiler)
    return `The latency comes from unprofiled runs. Operator times come from ${count(profiler.runs, "profiled run")}, with the profiler's cost removed. A profiled run took ${profiler.overhead.toFixed(2)} times as long as an unprofiled run.`;
  return recording
    ? `Operator times come from sampled runs that took ${time(whole)}, and include the profiler's cost.`
    : "The times include the profiler's cost.";
}

function absences({ summary, latency, series, timeline, recording }: Profile) {
  const hasOperators = summary.operators.length > 0;
  return [
    !latency && "The latency's distribution needs the times of single runs.",
    recording && latency && series.length === 0 && "A recording has no chart of its runs in order.",
    !hasOperators && "No operator was timed.",
    hasOperators && !timeline && "A timeline needs the start and end of each call in a run.",
    hasOperators &&
      !summary.roofline &&
      "The roofline needs a measured ONNX or TFLite model, or ONNX Runtime's profile.",
  ]
    .filter(Boolean)
    .join("\n");
}

export function About({ profile }: { profile: Profile }) {
  const { source, linked_share } = profile.summary;
  const inputs = source.inputs.map((one) => joined(inputText(one), one.type, one.values));
  const backends = profile.backends.map((one) => `${one.label} ${share(one.share)}`);
  return (
    <Section id="about" title="About these figures">
      <Facts
        rows={[
          ["Times", method(profile)],
          [
            "Unattributed",
            !!profile.summary.unattributed_ns &&
              "This is the part of a run that is in no operator.",
          ],
          ["File", source.file !== source.model && source.file],
          [
            "Model",
            joined(
              source.model,
              known(source.model_hash, (hash) => `hash ${hash}`),
            ),
          ],
          ["Workload", source.workload],
          ["Inputs", inputs.join("\n")],
          ["Backends", backends.length > 0 && `${joined(...backends)} of the time`],
          [
            "Links",
            known(
              linked_share,
              (part) =>
                `${share(part)} of operator time is in operators that are linked to the model's nodes, or that the runtime inserted.`,
            ),
          ],
          ["Not shown", absences(profile)],
        ]}
      />
    </Section>
  );
}
