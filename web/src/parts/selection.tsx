import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Selection {
  selected: number;
  chosen: boolean; // It is false while `selected` is only the view's default.
  select: (row: number, passing?: boolean) => void;
}

// What the reader has selected and searched for, which outlasts a change of view.
export interface Reader extends Selection {
  query: string;
  search: (query: string) => void;
  open: boolean;
  close: () => void;
}

// A selection among items, such as tensors or events, that each belong to at most one of the view's
// rows. It follows the view's selection, and is -1 while no item belongs to the selected row.
export function useItemSelection(owners: (number | null)[], view: Selection): Selection {
  const [last, setLast] = useState<{ owners: unknown; item: number; row: number } | null>(null);
  const holds = last?.owners === owners && last.row === view.selected;
  return {
    selected: holds ? last.item : owners.indexOf(view.selected),
    chosen: holds || view.chosen,
    select: (item, passing) => {
      const row = owners[item] ?? null;
      setLast({ owners, item, row: row ?? view.selected });
      if (row !== null) view.select(row, passing);
    },
  };
}

// Where there is room the panel is always beside the page. Elsewhere it opens on a selection.
export function Panel({ reader, children }: { reader: Reader; children: ComponentChildren }) {
  const { open, selected } = reader;
  const panel = useRef<HTMLElement>(null);
  const opener = useRef<HTMLElement | null>(null);
  useLayoutEffect(() => {
    panel.current?.scrollTo(0, 0);
    const active = document.activeElement;
    if (open) opener.current = active?.closest("main") ? (active as HTMLElement) : null;
  }, [open, selected]);
  const close = () => {
    if (panel.current?.contains(document.activeElement)) {
      const row = document.querySelector<HTMLElement>('.searched .name[tabindex="0"]');
      (opener.current?.isConnected ? opener.current : row)?.focus({ preventScroll: true });
    }
    reader.close();
  };
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => event.key === "Escape" && close();
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
  return (
    <aside ref={panel} id="selection" class={open ? "card open" : "card"} aria-label="Selection">
      <button type="button" class="plain close" onClick={close}>
        Close
      </button>
      {children}
    </aside>
  );
}
