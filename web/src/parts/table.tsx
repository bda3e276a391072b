import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { whole } from "../format";
import { rove } from "./keys";
import type { Selection } from "./layout";

export interface Column<Row> {
  title: string;
  key: (row: Row) => string | number | null | undefined; // A row without one sorts last.
  cell: (row: Row) => ComponentChildren;
  class?: string; // A "figure" sorts downwards first, and a "roomy" one is not shown on a phone.
}

interface Props<Row> extends Selection {
  rows: Row[];
  columns: Column<Row>[]; // The first names the row.
  query: string;
  words: (row: Row) => string;
  footer?: ComponentChildren;
}

export function Search(props: { label: string; query: string; set: (query: string) => void }) {
  return (
    <input
      type="search"
      aria-label={props.label}
      placeholder={props.label}
      value={props.query}
      onInput={(event) => props.set(event.currentTarget.value)}
    />
  );
}

const FIRST_ROWS = 15;
const collator = new Intl.Collator("en", { numeric: true });

export function Table<Row>({ rows, columns, query, words, footer, selected, select }: Props<Row>) {
  const [order, setOrder] = useState<{ title: string; down: boolean } | null>(null);
  const [most, setMost] = useState(FIRST_ROWS);
  const texts = useMemo(() => rows.map((row) => words(row).toLowerCase()), [rows, words]);
  const wanted = query.toLowerCase().split(/\s+/).filter(Boolean);
  const found = rows
    .map((row, id) => ({ row, id }))
    .filter(({ id }) => wanted.every((word) => texts[id]?.includes(word)));
  const key = columns.find((column) => column.title === order?.title)?.key;
  if (key) {
    found.sort((one, other) => {
      const [a, b] = [key(one.row) ?? null, key(other.row) ?? null];
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      const up = typeof a === "number" ? a - Number(b) : collator.compare(a, String(b));
      return order?.down ? -up : up;
    });
  }
  const shown = found.slice(0, most);
  const stop = shown.some(({ id }) => id === selected) ? selected : shown[0]?.id;
  const sortBy = ({ title, class: kind }: Column<Row>) =>
    setOrder({ title, down: order?.title === title ? !order.down : !!kind?.includes("figure") });
  const direction = order?.down ? "descending" : "ascending";
  return (
    <>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th
                key={column.title}
                class={column.class}
                aria-sort={order?.title === column.title ? direction : undefined}
              >
                <button type="button" onClick={() => sortBy(column)}>
                  {column.title}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody class="roving">
          {shown.map(({ row, id }) => (
            <tr key={id} class={id === selected ? "selected" : ""} onClick={() => select(id)}>
              {columns.map((column, i) => (
                <td key={column.title} class={column.class}>
                  {i > 0 ? (
                    (column.cell(row) ?? <span class="absent">–</span>)
                  ) : (
                    <button
                      type="button"
                      class="name"
                      tabIndex={id === stop ? 0 : -1}
                      aria-current={id === selected}
                      onKeyDown={rove}
                    >
                      {column.cell(row)}
                    </button>
                  )}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <footer>
        <span role="status">
          {wanted.length > 0 && found.length === 0
            ? "Nothing matches."
            : `${whole(shown.length)} of ${whole(found.length)}${wanted.length > 0 ? " that match" : ""}`}
        </span>
        {found.length > most && (
          <button type="button" class="plain" onClick={() => setMost(most * 4)}>
            Show more
          </button>
        )}
        {most > FIRST_ROWS && found.length > FIRST_ROWS && (
          <button type="button" class="plain" onClick={() => setMost(FIRST_ROWS)}>
            Show fewer
          </button>
        )}
        <span class="rest">{footer}</span>
      </footer>
    </>
  );
}
