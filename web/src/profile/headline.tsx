import type { Profile } from "../data";
import { bytes, count, joined, known, number, share, time, whole } from "../format";
import { Note, Printed, type Tile, Tiles } from "../parts/layout";
import { Legend, Stack } from "../parts/stack";
import { colourOf, inputText, machineText, settingsText } from "./words";

// As in the terminal, a percentile is shown only if a run lay beyond it.
function tiles({ summary, p90_is_sure, p99_is_sure, device, whole: all }: Profile): Tile[] {
  const { latency_ns: latency, runs } = summary;
  const lone = runs.used === 1 && latency.median !== null;
  const hasTail = latency.p99 !== null && p99_is_sure;
  const spread: Tile[] = [
    [
      "Median",
      known(latency.median, time),
      known(summary.median_uncertainty, (part) => `±${(100 * part).toFixed(1)}%`),
    ],
    ["Mean", known(latency.mean, time)],
    ["p90", p90_is_sure && known(latency.p90, time)],
    hasTail ? ["p99", known(latency.p99, time)] : ["Slowest", known(latency.max, time)],
  ];
  const untimed = latency.median === null && latency.mean === null;
  return [
    ...(lone ? [["One run", known(latency.median, time)] satisfies Tile] : spread),
    ["Operator time per run", untimed && all > 0 && time(all)],
    ["Device time per run", known(device, time)],
    ["First run", (runs.total !== 1 || runs.used === 0) && known(latency.first, time)],
    ["Runs/s", known(summary.runs_per_second, number)],
    ["CPU per run", known(summary.cpu_ns, time)],
    ["Peak memory", known(summary.peak_memory_bytes, bytes)],
    ["Load", known(summary.load_ns, time)],
  ];
}

function Families({ label, parts }: { label: string; parts: [string, number, string][] }) {
  const least = parts.reduce((sum, [, size]) => sum + size, 0) / 2000;
  const shown = parts.filter(([, size]) => size > least).sort((a, b) => b[1] - a[1]);
  if (shown.length === 0) return null;
  const slices = shown.map(([name, size, figure]) => ({
    name,
    size,
    figure,
    paint: colourOf(name),
  }));
  return (
    <div>
      <h3>{label}</h3>
      <Stack slices={slices} />
      <Legend slices={slices} />
    </div>
  );
}

// Runs are numbered from 1, in the order in which they ran, with the warm-up. Each of a recording's
// sessions has its own numbers, so with several sessions a number alone names no run.
function failedNumbers({ series, failures }: Profile) {
  const MOST_NUMBERS = 5;
  if (!failures) return series.filter(([, used]) => used === 0).map(([run]) => run + 1);
  return failures.several_sessions ? [] : failures.runs.slice(-MOST_NUMBERS).map((r) => r.number);
}

function failureText(profile: Profile) {
  const all = profile.summary.runs.failed;
  if (!all) return null;
  const numbers = failedNumbers(profile);
  if (numbers.length === 0) return `${count(all, "run")} failed`;
  const more = all > numbers.length ? ` and ${whole(all - numbers.length)} more` : "";
  return `${all > 1 ? "runs" : "run"} ${numbers.join(", ")}${more} failed`;
}

export function Headline({ profile }: { profile: Profile }) {
  const { summary, families } = profile;
  const { source, runs, latency_ns: latency } = summary;
  const failed = failureText(profile);
  const deviceLeads = summary.clock === "device";
  // Only the clock that bounds the run has shares.
  const partsOn = (clock: "self" | "device", leads: boolean) =>
    families.map((one): [string, number, string] => [
      one.label,
      one[clock],
      leads ? share(one.share) : time(one[clock]),
    ]);
  const host = partsOn("self", !deviceLeads);
  const rest = summary.unattributed_ns ?? 0;
  if (families.length > 0)
    host.push(["unattributed", rest, deviceLeads ? time(rest) : share(profile.unattributed_share)]);
  const stacks = [
    <Families
      key="host"
      label={profile.device === null ? "Where the time goes" : "Host time"}
      parts={host}
    />,
    <Families
      key="device"
      label={deviceLeads ? "Where the device time goes" : "Device time"}
      parts={partsOn("device", deviceLeads)}
    />,
  ];
  return (
    <section id="headline" class="card">
      <h1>{profile.title}</h1>
      <p class="under">
        {joined(
          profile.runtime,
          settingsText(source),
          machineText(source),
          runs.used !== null &&
            runs.total !== null &&
            runs.total !== 1 &&
            `${whole(runs.used)} of ${whole(runs.total)} runs used`,
        )}
        {failed && (
          <>
            {" · "}
            <b class="slower">{failed}</b>
          </>
        )}
      </p>
      <p class="under">
        {joined(
          ...(profile.phase && source.workload ? [source.workload] : source.inputs.map(inputText)),
          source.guessed.length > 0 && `guessed ${source.guessed.join(" ")}`,
        )}
      </p>
      <Tiles tiles={tiles(profile)} />
      {latency.median === null && latency.mean === null && (
        <Note>
          The latency is unknown:{" "}
          {profile.recording
            ? "no unsampled run has finished"
            : "the file does not time whole runs"}
          .
        </Note>
      )}
      {profile.side && (
        <Note>
          These figures are from one profile of side {profile.side}. Quote the comparison's figures,
          which come from every process.
        </Note>
      )}
      {deviceLeads ? stacks.reverse() : stacks}
      {profile.partitions.length > 0 && <Printed lines={profile.partitions} />}
    </section>
  );
}
