import { useLayoutEffect, useState } from "preact/hooks";
import { Steps } from "./compare/steps";
import { ComparisonView } from "./compare/view";
import type { Profile, Report } from "./data";
import { count, known, number, time } from "./format";
import { Printed, Section } from "./parts/layout";
import { Tail } from "./parts/text";
import { ProfileView } from "./profile/view";
import { inputText } from "./profile/words";

function ThemeButton() {
  const [dark, setDark] = useState<boolean | null>(null);
  const toggle = () => {
    const next = !(dark ?? matchMedia("(prefers-color-scheme: dark)").matches);
    document.documentElement.dataset.theme = next ? "dark" : "light";
    setDark(next);
  };
  return (
    <button type="button" class="plain" onClick={toggle}>
      Light / dark
    </button>
  );
}

// Links to the sections that the shown view turned out to have.
function Contents({ view }: { view: number }) {
  const [ids, setIds] = useState<string[]>([]);
  useLayoutEffect(() => {
    setIds([...document.querySelectorAll("main > section:has(h2)")].map(({ id }) => id));
  }, [view]);
  return (
    <nav aria-label="Sections">
      {ids.map((id) => (
        <a key={id} href={`#${id}`}>
          {id}
        </a>
      ))}
    </nav>
  );
}

// What tells a profile from its namesakes: their inputs, or else their paths.
function distinction(profile: Profile, all: Profile[]) {
  const others = all.filter((one) => one !== profile && one.title === profile.title);
  if (others.length === 0) return "";
  const inputs = (one: Profile) => one.summary.source.inputs.map(inputText);
  const own = inputs(profile).filter((text) => others.some((one) => !inputs(one).includes(text)));
  return own.join(" · ") || (profile.summary.source.file ?? "");
}

interface Choice {
  report: Report;
  shown: number;
  show: (view: number) => void;
}

function Profiles({ report: { profiles, more_profiles }, shown, show }: Choice) {
  const rated = profiles.some((one) => one.summary.runs_per_second !== null);
  return (
    <nav class="card chooser" aria-label="Profiles">
      <table>
        <thead>
          <tr>
            <th>{count(profiles.length, "profile")}</th>
            <th class="figure">Median</th>
            <th class="figure roomy">p90</th>
            {rated && <th class="figure roomy">Runs/s</th>}
            <th class="figure roomy">Findings</th>
          </tr>
        </thead>
        <tbody>
          {profiles.map((one, i) => (
            <tr key={i} class={i === shown ? "selected" : ""} onClick={() => show(i)}>
              <td>
                <button type="button" class="name" aria-current={i === shown}>
                  <Tail text={one.title} />
                  <small>{distinction(one, profiles)}</small>
                </button>
              </td>
              <td class="figure">{known(one.summary.latency_ns.median, time) ?? "–"}</td>
              <td class="figure roomy">
                {(one.p90_is_sure && known(one.summary.latency_ns.p90, time)) || "–"}
              </td>
              {rated && <td class="figure roomy">{known(one.summary.runs_per_second, number)}</td>}
              <td class="figure roomy">{one.summary.findings.length}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {more_profiles > 0 && (
        <p class="note">There was no room for {count(more_profiles, "more profile")}.</p>
      )}
    </nav>
  );
}

function Tabs({ report: { comparisons, profiles, more_profiles }, shown, show }: Choice) {
  const labels = [
    ...comparisons.map((one) =>
      comparisons.length > 1 ? `Comparison: ${one.sides[0].title}` : "Comparison",
    ),
    ...profiles.map((one) => `${one.side}: ${one.title}`),
  ];
  return (
    <nav class="tabs" aria-label="Profiles">
      {labels.map((label, i) => (
        <button key={i} type="button" aria-current={i === shown} onClick={() => show(i)}>
          {label}
        </button>
      ))}
      {more_profiles > 0 && <small>No room for {count(more_profiles, "more profile")}</small>}
    </nav>
  );
}

export function Page({ report }: { report: Report }) {
  const [shown, show] = useState(0);
  const { comparisons, profiles, processes, optimisation } = report;
  const compared = comparisons[shown];
  const profile = profiles[shown - comparisons.length];
  const title = compared
    ? compared.sides.map((side) => side.title).join(" → ")
    : (profile ?? optimisation)?.title;
  useLayoutEffect(() => {
    document.title = title ? `${title} · opmeter` : "opmeter";
  }, [title]);

  const recorded = processes.length > 0 && (
    <Section id="processes" title="Processes">
      <Printed lines={processes} />
    </Section>
  );
  const steps = optimisation && <Steps optimisation={optimisation} />;
  const choice = { report, shown, show };
  return (
    <>
      <header class="top">
        <b>opmeter</b>
        <Contents view={shown} />
        <ThemeButton />
      </header>
      {comparisons.length > 0 ? (
        <Tabs {...choice} />
      ) : (
        profiles.length + report.more_profiles > 1 && <Profiles {...choice} />
      )}
      {compared ? (
        <ComparisonView key={shown} compared={compared}>
          {steps}
        </ComparisonView>
      ) : profile ? (
        <ProfileView key={shown} profile={profile} processes={profile.side ? null : recorded} />
      ) : (
        <main>
          {steps ?? <h1>No model was recorded</h1>}
          {recorded}
        </main>
      )}
    </>
  );
}
