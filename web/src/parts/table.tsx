import { type ComponentChildren, Fragment } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { count, whole } from "../format";
import { rove } from "./keys";
import type { Reader, Selection } from "./selection";

export interface Column<Row> {
  title: string;
  key: (row: Row) => string | number | null | undefined; // A row without one sorts last.
  cell: (row: Row) => ComponentChildren;
  class?: string; // A "figure" sorts downwards first, and a "roomy" one is not shown on a phone.
}

// Rows that are listed as one, until the reader opens them.
export interface Fold<Row> {
  members: number[];
  sum: (members: number[]) => Row;
}

interface Props<Row> extends Selection {
  rows: Row[];
  columns: Column<Row>[]; // The first names the row.
  filter?: { query: string; words: (row: Row) => string };
  folds?: Fold<Row>[];
  firstRows?: number;
  footer?: ComponentChildren;
}

interface Entry<Row> {
  row: Row;
  id: number; // A fold has the id of its first member.
  members?: Entry<Row>[];
}

export function Search({ label, reader }: { label: string; reader: Reader }) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={reader.query}
      onInput={(event) => reader.search(event.currentTarget.value)}
    />
  );
}

const collator = new Intl.Collator("en", { numeric: true });

function sorted<Row>(entries: Entry<Row>[], key: Column<Row>["key"] | undefined, down: boolean) {
  if (!key) return entries;
  return entries.toSorted((one, other) => {
    const [a, b] = [key(one.row) ?? null, key(other.row) ?? null];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const up = typeof a === "number" ? a - Number(b) : collator.compare(a, String(b));
    return down ? -up : up;
  });
}

// A fold sums only the members that were found, and needs two of them.
function folded<Row>(found: Entry<Row>[], folds: Fold<Row>[]) {
  const loose = new Map(found.map((entry) => [entry.id, entry]));
  for (const fold of folds) {
    const members = fold.members.flatMap((id) => loose.get(id) ?? []);
    if (!members[0] || members.length < 2) continue;
    const { id } = members[0];
    for (const member of members.slice(1)) loose.delete(member.id);
    loose.set(id, { id, members, row: fold.sum(members.map((member) => member.id)) });
  }
  return [...loose.values()];
}

// Until a column is chosen the rows keep their order, or else follow the column of class "leading".
export function Table<Row>(props: Props<Row>) {
  const { rows, columns, filter, selected, chosen, select, firstRows = 15 } = props;
  const [order, setOrder] = useState<{ title: string; down: boolean } | null>(null);
  const [most, setMost] = useState(firstRows);
  const [toggled, setToggled] = useState(new Map<number, boolean>());
  const words = filter?.words;
  const texts = useMemo(() => rows.map((row) => words?.(row).toLowerCase()), [rows, words]);
  const wanted = filter?.query.toLowerCase().split(/\s+/).filter(Boolean) ?? [];
  const found = rows
    .map((row, id) => ({ row, id }))
    .filter(({ id }) => wanted.every((word) => texts[id]?.includes(word)));
  const by = columns.find(({ title }) => title === order?.title);
  const key = (by ?? columns.find((column) => column.class?.includes("leading")))?.key;
  const down = by && order ? order.down : true;
  const entries = sorted(folded(found, props.folds ?? []), key, down);

  const holds = (entry: Entry<Row>) => (entry.members ?? [entry]).some(({ id }) => id === selected);
  const place = entries.findIndex(holds);
  const holder = entries[place];
  const isOpen = (entry: Entry<Row>) => toggled.get(entry.id) ?? (chosen && entry === holder);
  const setOpen = (id: number, open: boolean) => setToggled((all) => new Map(all).set(id, open));
  useLayoutEffect(() => setToggled((all) => (all.size > 0 ? new Map() : all)), [rows]);
  useLayoutEffect(() => {
    if (chosen && holder?.members) setOpen(holder.id, true);
  }, [rows, selected, chosen]);
  // The selected row follows the first rows, so that reaching it does not lengthen the page.
  const shown = [...entries.slice(0, most), ...(holder && place >= most ? [holder] : [])];

  // Showing more or fewer rows can remove the button that asked for it.
  const table = useRef<HTMLTableElement>(null);
  const focusNext = useRef<number | undefined>(undefined);
  useLayoutEffect(() => {
    if (focusNext.current !== undefined)
      table.current?.querySelector<HTMLElement>(`[data-id="${focusNext.current}"]`)?.focus();
    focusNext.current = undefined;
  });
  const showFirst = (next: number) => {
    if (next < most) focusNext.current = entries[next - 1]?.id;
    else if (next >= entries.length) focusNext.current = entries[most]?.id;
    setMost(next);
  };

  const line = (entry: Entry<Row>, kind: "" | "fold" | "member") => {
    const { row, id } = entry;
    const expanded = kind === "fold" ? isOpen(entry) : undefined;
    const marked = holds(entry) && !expanded;
    const isStop = holder ? marked : entry === shown[0];
    return (
      <tr
        key={`${kind}${id}`}
        class={`${kind} ${marked ? "selected" : ""}`}
        onClick={() => (kind === "fold" ? setOpen(id, !expanded) : select(id))}
      >
        {columns.map((column, i) => (
          <td key={column.title} class={column.class}>
            {i > 0 ? (
              (column.cell(row) ?? <span class="absent">–</span>)
            ) : (
              <button
                type="button"
                class="name"
                data-id={id}
                tabIndex={isStop ? 0 : -1}
                aria-current={marked}
                aria-expanded={expanded}
                onKeyDown={rove}
              >
                {column.cell(row)}
                {entry.members && <small>×{entry.members.length}</small>}
              </button>
            )}
          </td>
        ))}
      </tr>
    );
  };
  const sortBy = ({ title, class: kind }: Column<Row>) =>
    setOrder({ title, down: order?.title === title ? !order.down : !!kind?.includes("figure") });
  const covered = shown.reduce((sum, entry) => sum + (entry.members?.length ?? 1), 0);
  return (
    <>
      <table ref={table} class={filter && "searched"}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th
                key={column.title}
                class={column.class}
                aria-sort={column === by ? (down ? "descending" : "ascending") : undefined}
              >
                <button type="button" onClick={() => sortBy(column)}>
                  {column.title}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody class="roving">
          {shown.map((entry, i) => (
            <Fragment key={entry.id}>
              {i === most && place > most && (
                <tr class="gap">
                  <td>⋮ {count(place - most, "row")}</td>
                </tr>
              )}
              {line(entry, entry.members ? "fold" : "")}
              {entry.members &&
                isOpen(entry) &&
                sorted(entry.members, key, down).map((member) => line(member, "member"))}
            </Fragment>
          ))}
        </tbody>
      </table>
      <footer>
        <span role="status">
          {wanted.length > 0 && found.length === 0
            ? "Nothing matches."
            : `${whole(covered)} of ${whole(found.length)}${wanted.length > 0 ? " matches" : ""} shown`}
        </span>
        {chosen && !holder && wanted.length > 0 && <span>The search hides the selection.</span>}
        {entries.length > most && (
          <button type="button" class="plain" onClick={() => showFirst(most * 4)}>
            Show more
          </button>
        )}
        {most > firstRows && entries.length > firstRows && (
          <button type="button" class="plain" onClick={() => showFirst(firstRows)}>
            Show fewer
          </button>
        )}
        <span class="rest">{props.footer}</span>
      </footer>
    </>
  );
}
