import type { Profile } from "../data";
import { count, joined, known, share, time } from "../format";
import { Facts, Section } from "../parts/layout";
import { inputText } from "./words";

function method({ summary: { profiler, operators }, recording, whole }: Profile) {
  if (operators.length === 0) return null;
  if (profiler)
    return `Latency is of unprofiled runs. Operators are of ${count(profiler.runs, "profiled run")}, with the profiler's overhead of ${profiler.overhead.toFixed(2)}x removed.`;
  return recording
    ? `Operators are of sampled runs of ${time(whole)}, with the profiler's cost.`
    : "They include the profiler's cost.";
}

function absences({ summary, latency, series, timeline, recording }: Profile) {
  const hasOperators = summary.operators.length > 0;
  return [
    !latency && "The latency's distribution needs the times of single runs.",
    recording && latency && series.length === 0 && "A recording has no chart of its runs in order.",
    !hasOperators && "No operator was timed.",
    hasOperators && !timeline && "A timeline needs the single events of a run.",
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
          ["Backends", joined(...backends)],
          [
            "Links",
            known(
              linked_share,
              (part) =>
                `${share(part)} of operator time is linked to the model, or inserted by the runtime.`,
            ),
          ],
          ["Not shown", absences(profile)],
        ]}
      />
    </Section>
  );
}
