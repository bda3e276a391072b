// The reader's place is kept in the address's fragment, so that a link, a reload and Back all work.
// A report never changes once it is written, so a position identifies a view or a row for good.
import { useLayoutEffect, useState } from "preact/hooks";

export interface Place {
  view: number;
  selected: number | null;
  query: string;
  section: string | null;
}

function read(): Place {
  const fields = new URLSearchParams(location.hash.slice(1));
  const position = (name: string) =>
    /^\d+$/.test(fields.get(name) ?? "") ? Number(fields.get(name)) : null;
  return {
    view: position("view") ?? 0,
    selected: position("select"),
    query: fields.get("search") ?? "",
    section: fields.get("section"),
  };
}

export function addressOf({ view, selected, query, section }: Place) {
  const fields = new URLSearchParams();
  if (view > 0) fields.set("view", String(view));
  if (selected !== null) fields.set("select", String(selected));
  if (query) fields.set("search", query);
  if (section) fields.set("section", section);
  return `#${fields}`;
}

// A change that is `passing`, such as one more letter of a search, is not a step for Back.
export function usePlace() {
  const [place, setPlace] = useState(read);
  useLayoutEffect(() => {
    const follow = () => setPlace(read());
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, []);
  const go = (change: Partial<Place>, passing = false) => {
    const next = { ...place, section: null, ...change };
    const address = addressOf(next);
    try {
      if (passing || address === addressOf(place)) history.replaceState(null, "", address);
      else history.pushState(null, "", address);
    } catch {
      // A sandboxed frame has no history, and Safari limits how often it may change.
    }
    setPlace(next);
  };
  return [place, go] as const;
}
