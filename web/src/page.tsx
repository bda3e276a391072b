import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { usePlace } from "./address";
import { Steps } from "./compare/steps";
import { ComparisonView } from "./compare/view";
import type { Report } from "./data";
import { Profiles, Tabs, TopBar } from "./navigation";
import { Printed, Section } from "./parts/layout";
import type { Reader } from "./parts/selection";
import { ProfileView } from "./profile/view";
import { counterpart, rowNames, viewsOf } from "./views";

// Notes the section at the top of the window. The function that it returns scrolls the section of
// that name back to the same height, after the view has changed.
function holdScroll() {
  const edge = document.querySelector(".top")?.getBoundingClientRect().bottom ?? 0;
  const sections = [...document.querySelectorAll("main > section")];
  if ((sections[0]?.getBoundingClientRect().top ?? 0) > edge) return null;
  const marks = sections
    .map((section) => ({ id: section.id, box: section.getBoundingClientRect() }))
    .filter(({ box }) => box.bottom > edge + 40);
  return () => {
    for (const { id, box } of marks) {
      const section = document.getElementById(id);
      if (section) return scrollBy(0, section.getBoundingClientRect().top - box.top);
    }
  };
}

export function Page({ report }: { report: Report }) {
  const { comparisons, profiles, processes, optimisation } = report;
  const views = useMemo(() => viewsOf(report), [report]);
  const [place, go] = usePlace();
  const shown = place.view < views.length ? place.view : 0;
  const view = views[shown];
  const rows = useMemo(() => rowNames(view).length, [view]);
  const chosen = place.selected !== null && place.selected < rows ? place.selected : null;
  const [open, setOpen] = useState(chosen !== null);
  const { compared, profile } = view ?? {};

  const title = compared
    ? compared.sides.map((side) => side.title).join(" → ")
    : (profile ?? optimisation)?.title;
  useLayoutEffect(() => {
    document.title = title ? `${title} · opmeter` : "opmeter";
  }, [title]);

  const lastChosen = useRef(new Map<number, number | null>());
  const restoreScroll = useRef<ReturnType<typeof holdScroll>>(null);
  const show = (next: number) => {
    lastChosen.current.set(shown, chosen);
    restoreScroll.current = holdScroll();
    const same = chosen === null ? null : counterpart(chosen, view, views[next]);
    go({ view: next, selected: same ?? lastChosen.current.get(next) ?? null });
  };
  useLayoutEffect(() => {
    // Charts take their height only once they know their width, which needs one more render.
    const restore = restoreScroll.current;
    restoreScroll.current = null;
    const move = () =>
      place.section ? document.getElementById(place.section)?.scrollIntoView() : restore?.();
    move();
    requestAnimationFrame(move);
  }, [shown, place.section]);
  useLayoutEffect(() => {
    // After a reload or Back, the browser restores the scroll position itself.
    const [arrival] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
    if (chosen !== null && !place.section && arrival?.type === "navigate")
      document.querySelector(".searched .selected")?.scrollIntoView({ block: "center" });
  }, []);

  const reader: Reader = {
    selected: chosen ?? compared?.steps[0] ?? 0,
    chosen: chosen !== null,
    select: (selected, passing) => {
      go({ selected }, passing);
      setOpen(true);
    },
    query: place.query,
    search: (query) => go({ query }, place.query !== "" && query !== ""),
    open: open && chosen !== null,
    close: () => setOpen(false),
  };
  const recorded = processes.length > 0 && (
    <Section id="processes" title="Processes">
      <Printed lines={processes} />
    </Section>
  );
  const steps = optimisation && <Steps optimisation={optimisation} />;
  const choice = { views, shown, show };
  return (
    <>
      <TopBar {...choice} place={place} />
      {comparisons.length > 0
        ? views.length + report.more_profiles > 1 && (
            <Tabs {...choice} more={report.more_profiles} />
          )
        : views.length + report.more_profiles > 1 && <Profiles {...choice} report={report} />}
      {compared ? (
        <ComparisonView {...{ compared, profiles, reader }}>{steps}</ComparisonView>
      ) : profile ? (
        <ProfileView
          {...{ profile, profiles, reader }}
          show={(other) => show(views.findIndex((one) => one.profile === other))}
          processes={profile.side ? null : recorded}
        />
      ) : (
        <main>
          {steps ?? <h1>No model was recorded</h1>}
          {recorded}
        </main>
      )}
    </>
  );
}
