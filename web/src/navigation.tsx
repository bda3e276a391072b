import { useLayoutEffect, useState } from "preact/hooks";
import { addressOf, type Place } from "./address";
import type { Report } from "./data";
import { count, known, number, time } from "./format";
import { Name } from "./parts/text";
import type { View } from "./views";

export interface Choice {
  views: View[];
  shown: number;
  show: (view: number) => void;
}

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

// The sections whose ids would not tell a reader what they hold.
const LINKS: Record<string, string> = {
  contexts: "phases",
  sizes: "input sizes",
  resident: "memory",
  icicle: "breakdown",
  waterfall: "changes",
  layers: "layer errors",
};

// Links to the sections that the shown view turned out to have.
function Contents({ place }: { place: Place }) {
  const [ids, setIds] = useState<string[]>([]);
  useLayoutEffect(() => {
    setIds([...document.querySelectorAll("main > section:has(h2)")].map(({ id }) => id));
  }, [place.view]);
  return (
    <nav aria-label="Sections">
      {ids.map((section) => (
        <a
          key={section}
          href={addressOf({ ...place, section })}
          onClick={(event) => {
            // A link to the present address is otherwise ignored.
            if (section === place.section && !event.ctrlKey && !event.metaKey) {
              event.preventDefault();
              document.getElementById(section)?.scrollIntoView();
            }
          }}
        >
          {LINKS[section] ?? section}
        </a>
      ))}
    </nav>
  );
}

// It stays in sight, so that the view can be changed from anywhere on the page.
export function TopBar({ views, shown, show, place }: Choice & { place: Place }) {
  return (
    <header class="top">
      <b>opmeter</b>
      {views.length > 1 && (
        <select
          aria-label="Shown view"
          value={shown}
          onChange={(event) => show(Number(event.currentTarget.value))}
        >
          {views.map(({ label }, i) => (
            <option key={i} value={i}>
              {label}
            </option>
          ))}
        </select>
      )}
      <Contents place={place} />
      <ThemeButton />
    </header>
  );
}

export function Profiles({ report, views, shown, show }: Choice & { report: Report }) {
  const { profiles, more_profiles } = report;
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
                  <Name text={views[i]?.label ?? ""} />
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

export function Tabs({ views, shown, show, more }: Choice & { more: number }) {
  return (
    <nav class="tabs" aria-label="Profiles">
      {views.map(({ label }, i) => (
        <button key={i} type="button" aria-current={i === shown} onClick={() => show(i)}>
          {label}
        </button>
      ))}
      {more > 0 && <small>No room for {count(more, "more profile")}</small>}
    </nav>
  );
}
